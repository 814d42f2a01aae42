---
__slurmctld_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
__slurmctld_plan: "{{ lookup('weft.hpc.plan', 'slurmctld') }}"
__slurmctld_scontrol: [env, "SLURM_CONF={{ __slurmctld_cluster.config_dir }}/slurm.conf", scontrol]
