---
mariadb_slurm_options: {}
