---
argument_specs:
  main:
    short_description: Back up the cluster, now and by a timer
    description: Archives the database, slurmctld's state, the config, the keys and the stored facts.
    options:
      backup_copy_folder:
        description: A folder on other storage, mounted on each host that is backed up, for a copy of each archive.
        type: str
        default: ""
      backup_folder:
        description: The folder for the archives, on the controller and on slurmdbd's host.
        type: str
        default: /var/backups/weft
      backup_keep:
        description: How many of a host's archives stay in each of those two folders.
        type: int
        default: 14
      backup_local_folder:
        description: The folder on the control node for a copy of what C(backup.yml) takes. Empty for no copy.
        type: str
        default: ~/weft-backups
      backup_schedule:
        description: When the timer takes a backup, as a systemd calendar event. Empty for no timer.
        type: str
        default: daily
