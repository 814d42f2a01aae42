---
- name: Resume the nodes that had missed a new key
  hosts: "{{ query('weft.hpc.stage', 'rejoin') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Resume those that have it now
      weft.hpc.slurm_rekeying:
        step: rejoin
        nodes: "{{ lookup('weft.hpc.plan', 'verify').nodes }}"
        config_dir: "{{ lookup('weft.hpc.plan', 'cluster').config_dir }}"
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
