---
__slurm_login_sackd: "{{ lookup('weft.hpc.plan', 'host').sackd }}"
