---
- name: Resume the nodes
  weft.hpc.slurm_resume:
    reasons: "{{ lookup('weft.hpc.plan', 'maintenance').reasons }}"
    config_dir: "{{ lookup('weft.hpc.plan', 'maintenance').config_dir }}"
  delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
