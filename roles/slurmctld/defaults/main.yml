---
slurmctld_service_name: slurmctld
