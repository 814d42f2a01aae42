---
__slurmctld_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
__slurmctld_plan: "{{ lookup('weft.hpc.plan', 'slurmctld') }}"
__slurmctld_scontrol: [env, "SLURM_CONF={{ __slurmctld_cluster.config_dir }}/slurm.conf", scontrol]
__slurmctld_quiet: {on_change: none}
__slurmctld_hints:
  CLUSTER ID MISMATCH: >-
    The accounting database is not the one that slurmctld's saved state belongs to. Point slurmdbd_config
    at that one again, or copy it to the new place. To start an empty one on purpose, remove the file
    clustername from StateSaveLocation.
