---
slurm_config: {}
slurm_nodes: []
slurm_partitions: []
slurm_gres_config: []
slurm_cgroup_config: {}
slurm_acct_gather_config: {}
slurm_accounting: true
slurm_configless: true
slurm_config_dir: /etc/slurm
slurm_user: {}
slurm_create_user: true
slurm_configure_munge: true
slurm_rotate_logs: true
slurm_accept_hardware: false
slurm_take_over: false
slurm_roles: []
