---
- name: Take the cluster's lock
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Take the lock
      weft.hpc.run_lock:
        playbook: "{{ __weft_playbook }}"
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
