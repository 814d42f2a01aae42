---
upgrade_batch: 50
upgrade_canary_wait: 600
upgrade_folder: /var/lib
upgrade_rehearse: true
upgrade_timeout: 86400
upgrade_rollback: false
upgrade_lose_jobs: false
