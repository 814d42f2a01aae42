---
argument_specs:
  main:
    short_description: Let nodes and controllers come and go
    description:
      - Proves that the controllers share their state, and stops the daemons of hosts that have left.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      members_remove:
        description: A Slurm host list of nodes that are meant to leave. A run needs it to remove more than ten
          nodes, or more than a quarter of the cluster. One node never needs it.
        type: str
        default: ""
