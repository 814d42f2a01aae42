---
- name: Install the builder's tools
  ansible.builtin.include_role:
    name: weft.hpc.slurm
    tasks_from: install
    rolespec_validate: false
  vars:
    __slurm_install: "{{ lookup('weft.hpc.plan', 'builder').install }}"
