---
argument_specs:
  main:
    short_description: Move a running cluster to a newer Slurm
    description:
      - It works from the plan of C(weft.hpc.upgrade), which runs it.
    author: The Weft maintainers
    options:
      upgrade_apt_release:
        description: The apt release to take the distribution's Slurm from, such as V(trixie-backports).
        type: str
      upgrade_batch:
        description: How many nodes move at once.
        type: int
        default: 50
      upgrade_canary:
        description: The host that moves first and must run a job. By default the one with most free CPUs.
        type: str
      upgrade_canary_wait:
        description: The seconds that the canary's job may wait for a free CPU.
        type: int
        default: 600
      upgrade_folder:
        description: Where each host gets a folder C(weft-upgrade), for packages, backups and the rehearsal.
          Slurm's user must be able to pass through it.
        type: str
        default: /var/lib
      upgrade_rehearse:
        description: First try the new Slurm on the config, and on a restored copy of the database.
        type: bool
        default: true
      upgrade_timeout:
        description: The seconds to wait for the database's conversion. The real one is never cut off.
        type: int
        default: 86400
      upgrade_rollback:
        description: Take an unfinished upgrade back. Pass it for one run, with C(-e).
        type: bool
        default: false
      upgrade_lose_jobs:
        description: Go back even though the new slurmctld has run, and lose the jobs since the backup.
        type: bool
        default: false
