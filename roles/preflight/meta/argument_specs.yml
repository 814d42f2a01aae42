---
argument_specs:
  main:
    short_description: Plan and prove a run
    description:
      - Plans from the surveys, and has a throwaway slurmctld judge the config.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
