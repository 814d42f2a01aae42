---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Open the plan
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check what the inventory asks for
      weft.hpc.plan_upgrade:
        phase: open

- name: Upgrade, or go back
  ansible.builtin.import_playbook: parts/upgrade.yml

- name: Close the plan
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  tasks:
    - name: Stop here under --check, and after going back
      weft.hpc.plan_upgrade:
        phase: close

- name: Write the config, the units and the pins for the new release, and verify
  ansible.builtin.import_playbook: site.yml
  when: query('weft.hpc.stage', 'upgrade over') == ['!all']
