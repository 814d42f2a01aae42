---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the hosts
      ansible.builtin.command: "{{ playbook_dir }}/../../tools/lab down"
      changed_when: true
