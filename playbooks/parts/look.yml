---
- name: Look at the cluster
  ansible.builtin.import_playbook: survey.yml

- name: Look at the hosts that are needed outside --limit
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Survey them
      ansible.builtin.import_role: {name: weft.hpc.preflight, tasks_from: outside, rolespec_validate: false}
