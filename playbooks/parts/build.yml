---
- name: Look at the builders
  ansible.builtin.import_playbook: survey.yml

- name: Plan the builds
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  tasks:
    - name: Give each system and architecture to one builder
      weft.hpc.plan_builds:

- name: Build Slurm's packages
  hosts: "{{ query('weft.hpc.stage', 'builders') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Build Slurm
      ansible.builtin.import_role: {name: weft.hpc.slurm_build, rolespec_validate: false}
