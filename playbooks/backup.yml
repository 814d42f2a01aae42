---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Plan the backup
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the backup
      weft.hpc.plan_backup:

    - name: Check that it can be taken
      ansible.builtin.import_role: {name: weft.hpc.backup, tasks_from: check, rolespec_validate: false}

- name: Lock the cluster
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: backup.yml}

- name: Back up
  hosts: "{{ query('weft.hpc.stage', 'backup') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Back up
      ansible.builtin.import_role: {name: weft.hpc.backup, rolespec_validate: false}

- name: Unlock the cluster
  ansible.builtin.import_playbook: parts/unlock.yml
