---
- name: Prepare for the controllers and nodes that come and go
  hosts: "{{ query('weft.hpc.stage', 'regroup') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Prove the shared state, and withdraw those that leave
      ansible.builtin.import_role: {name: weft.hpc.members, rolespec_validate: false}
