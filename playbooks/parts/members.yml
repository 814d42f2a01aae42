---
- name: Placeholder
  hosts: '!all'
  gather_facts: false
  tasks: []
