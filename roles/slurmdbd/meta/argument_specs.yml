---
argument_specs:
  main:
    short_description: Run the accounting daemon
    description:
      - Creates the accounting database and runs slurmdbd.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      slurmdbd_service_name:
        description: The systemd service.
        type: str
        default: slurmdbd
      slurmdbd_config:
        description: Keys of C(slurmdbd.conf). C(StorageHost) with C(StoragePass) names an outside database.
        type: dict
        default: {}
