---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Plan
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the resume
      weft.hpc.plan_maintenance:
        task: resume
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"

- name: Take the lock
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: resume.yml}

- name: Resume the nodes
  hosts: "{{ query('weft.hpc.stage', 'maintenance') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Resume the nodes
      ansible.builtin.import_role: {name: weft.hpc.resume, rolespec_validate: false}

- name: Release the lock
  ansible.builtin.import_playbook: parts/unlock.yml
