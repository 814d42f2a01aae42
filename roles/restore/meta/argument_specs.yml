---
argument_specs:
  main:
    short_description: Put a backup back
    description: Restores the controller, the database or both, on the hosts that had them or on bare ones.
    options:
      restore_archive:
        description: The controller's archive, a file on the control node.
        type: str
        default: ""
      restore_cluster_name:
        description: The cluster's name, as a confirmation. Without it, C(restore.yml) asks.
        type: str
        default: ""
      restore_database:
        description: Also load the database, if the controller's archive holds it.
        type: bool
        default: true
      restore_database_archive:
        description: The archive to take the database from, a file on the control node. Alone, it restores only that.
        type: str
        default: ""
      restore_lose_jobs:
        description: Accept the loss of the jobs that the backup does not know. Without it, C(restore.yml) asks.
        type: bool
        default: false
      restore_skip_job_ids:
        description: How far above the highest known job id new ones start, so that none is handed out twice.
        type: int
        default: 10000
