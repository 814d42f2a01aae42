---
argument_specs:
  main:
    short_description: Take nodes out of service
    description: The nodes finish their jobs and take no new ones. One that someone has drained keeps its reason.
    options:
      drain_nodes:
        description: The nodes that C(drain.yml) drains, as a Slurm host list or a list of those.
        type: raw
      drain_reason:
        description: Why, in up to 500 characters. Every user can read it.
        type: str
