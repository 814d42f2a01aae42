---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start fresh hosts
      ansible.builtin.command:
        cmd: "{{ playbook_dir }}/../../tools/lab up {{ lookup('ansible.builtin.env', 'LAB_OPTIONS') }}"
      changed_when: true
