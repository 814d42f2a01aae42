---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/survey.yml

- name: Verify
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Work out what should be running
      ansible.builtin.import_role: {name: weft.hpc.preflight, rolespec_validate: false}
      vars: {__preflight_apply: false}

    - name: Check that every daemon answers
      ansible.builtin.fail:
        msg: "{{ lookup('weft.hpc.plan', 'silent') }}"
      when: lookup('weft.hpc.plan', 'silent') | length > 0

    - name: Choose the nodes
      weft.hpc.review:

    - name: Verify the cluster
      ansible.builtin.import_role: {name: weft.hpc.verify, rolespec_validate: false}
      vars: {__verify_after_site: false}
