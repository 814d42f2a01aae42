---
backup_copy_folder: ""
backup_folder: /var/backups/weft
backup_keep: 14
backup_local_folder: ~/weft-backups
backup_schedule: daily
