---
argument_specs:
  main:
    short_description: Run the controller
    description:
      - Proves the config, writes it, and reconfigures or restarts slurmctld.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      slurmctld_service_name:
        description: The systemd service.
        type: str
        default: slurmctld
