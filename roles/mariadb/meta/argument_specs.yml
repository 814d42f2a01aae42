---
argument_specs:
  main:
    short_description: Run MariaDB for Slurm
    description:
      - Tunes MariaDB for slurmdbd, and has it listen on this host only.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      mariadb_slurm_options:
        description: Server options, over Weft's own. A null drops one.
        type: dict
        default: {}
