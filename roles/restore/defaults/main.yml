---
restore_archive: ""
restore_cluster_name: ""
restore_database: true
restore_database_archive: ""
restore_lose_jobs: false
restore_skip_job_ids: 10000
