---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Plan
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the drain
      weft.hpc.plan_maintenance:
        task: drain
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"

- name: Take the lock
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: drain.yml}

- name: Drain the nodes
  hosts: "{{ query('weft.hpc.stage', 'maintenance') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Drain the nodes
      ansible.builtin.import_role: {name: weft.hpc.drain, rolespec_validate: false}

- name: Release the lock
  ansible.builtin.import_playbook: parts/unlock.yml
