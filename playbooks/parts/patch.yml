---
# Without slurm_upgrade, none of these plays matches a host.
- name: Open the plan for a patch release
  hosts: "{{ query('weft.hpc.stage', 'patch planner') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Survey the hosts that are needed outside --limit
      ansible.builtin.import_role: {name: weft.hpc.preflight, tasks_from: outside, rolespec_validate: false}

    - name: Check what the inventory asks for
      weft.hpc.plan_upgrade:
        phase: open
        patch: true

- name: Upgrade
  ansible.builtin.import_playbook: upgrade.yml

- name: Survey the patched cluster
  hosts: "{{ query('weft.hpc.stage', 'upgrade survey') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Survey the host
      weft.hpc.survey:
