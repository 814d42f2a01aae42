---
__slurm_host: "{{ lookup('weft.hpc.plan', 'host') }}"
__slurm_user: "{{ __slurm_host.user }}"
