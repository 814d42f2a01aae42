---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Plan
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the reboot
      weft.hpc.plan_maintenance:
        task: reboot
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"

- name: Take the lock
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: reboot.yml}

- name: Reboot the nodes, a few at a time
  hosts: "{{ query('weft.hpc.stage', 'maintenance') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Reboot the nodes, a few at a time
      ansible.builtin.import_role: {name: weft.hpc.reboot, rolespec_validate: false}

- name: Release the lock
  ansible.builtin.import_playbook: parts/unlock.yml

- name: Report the nodes that are not done
  hosts: "{{ query('weft.hpc.stage', 'failed') }}"
  gather_facts: false
  tasks:
    - name: Fail with what is left to do
      ansible.builtin.fail:
        msg: "{{ lookup('weft.hpc.plan', 'error') }}"
