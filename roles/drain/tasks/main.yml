---
- name: Drain the nodes
  weft.hpc.slurm_drain:
    reasons: "{{ lookup('weft.hpc.plan', 'maintenance').reasons }}"
    keep_out: true
    config_dir: "{{ lookup('weft.hpc.plan', 'maintenance').config_dir }}"
  delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
