---
health_manage: true
health_interval: 300
health_max_drain_percent: 20
health_mounts: []
health_disks: [/, /tmp, /var/spool]
health_checks: []
