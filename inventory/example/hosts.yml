---
# A cluster of 40 nodes. Only slurm_controllers and slurm_compute are needed.
slurm_controllers:
  hosts:
    head:

slurm_login:
  hosts:
    login[1:2]:

# Each child group can be a partition.
slurm_compute:
  children:
    cpu:
      hosts:
        c[001:032]:
    gpu:
      hosts:
        g[01:08]:

# Leave this out if a switch manages the InfiniBand fabric.
subnet_managers:
  hosts:
    head:
    login1:
