---
argument_specs:
  main:
    short_description: Give a host Slurm's commands
    description:
      - Runs sackd to fetch the config, or writes a copy where there is no sackd.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
