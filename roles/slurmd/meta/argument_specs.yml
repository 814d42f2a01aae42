---
argument_specs:
  main:
    short_description: Run a compute node
    description:
      - Runs slurmd, and sees that it has the current config.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      slurmd_service_name:
        description: The systemd service.
        type: str
        default: slurmd
