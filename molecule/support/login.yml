---
slurm_login:
  hosts:
    n5:
