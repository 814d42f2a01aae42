---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/survey.yml

- name: Plan the check
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Survey the hosts that are needed outside --limit
      ansible.builtin.import_role: {name: weft.hpc.preflight, tasks_from: outside, rolespec_validate: false}

    - name: Work out what each port must show
      weft.hpc.plan_fabric_check:

- name: Check each host's links
  hosts: "{{ query('weft.hpc.stage', 'links') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Judge the ports
      weft.hpc.survey_links:

- name: Check the fabric
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Check the fabric
      ansible.builtin.import_role: {name: weft.hpc.fabric_check, rolespec_validate: false}
