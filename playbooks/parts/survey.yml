---
- name: Read the inventory
  hosts: "{{ 'all' if groups['all'] else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Check the groups and the variables  # noqa: run-once[task]
      weft.hpc.read_inventory:
        purpose: "{{ __weft_purpose | default('cluster') }}"
      run_once: true

- name: Survey the hosts
  hosts: "{{ query('weft.hpc.stage', 'survey') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Survey the host
      weft.hpc.survey:
