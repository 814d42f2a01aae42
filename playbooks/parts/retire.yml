---
- name: Retire the nodes that have left
  hosts: "{{ query('weft.hpc.stage', 'retire') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stop slurmd
      ansible.builtin.import_role: {name: weft.hpc.members, tasks_from: retire, rolespec_validate: false}
      vars:
        __members_retiree: "{{ lookup('weft.hpc.plan', 'members').slurmd[inventory_hostname] }}"
