---
- name: Release the cluster's lock
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Release the lock
      weft.hpc.run_lock:
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
