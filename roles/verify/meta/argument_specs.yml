---
argument_specs:
  main:
    short_description: Check that the cluster works
    description:
      - Checks the daemons and nodes, runs a job on the idle nodes, and prints a summary.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      verify_timeout:
        description: Seconds to wait for the nodes to register.
        type: int
        default: 60
