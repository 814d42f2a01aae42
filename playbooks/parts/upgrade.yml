---
# plan_upgrade has opened the plan. Until it has, these plays match no host.
- name: See what the hosts have and are offered
  hosts: "{{ query('weft.hpc.stage', 'upgrade look') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Ask the host
      weft.hpc.slurm_upgrade:
        step: look
        given: {ask_for_offer: "{{ lookup('weft.hpc.plan', 'upgrade_ask') }}"}

- name: Plan the upgrade
  hosts: "{{ query('weft.hpc.stage', 'upgrade planner') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check it and print its steps
      weft.hpc.plan_upgrade:
        phase: plan

    - name: Take the lock
      weft.hpc.run_lock:
        playbook: upgrade.yml
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
      when: query('weft.hpc.stage', 'upgrade driver') != ['!all']

- name: Build and serve the new packages
  hosts: "{{ query('weft.hpc.stage', 'upgrade builders') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Build Slurm
      ansible.builtin.import_role: {name: weft.hpc.slurm_build, rolespec_validate: false}

    - name: Serve the packages
      ansible.builtin.import_role: {name: weft.hpc.package_server, rolespec_validate: false}

    - name: Survey what was published
      weft.hpc.survey:
      when: lookup('weft.hpc.plan', 'builder').pending

    - name: Plan with the packages that exist now  # noqa: run-once[task]
      weft.hpc.plan_upgrade:
        phase: again
      run_once: true

- name: Fetch the new packages
  hosts: "{{ query('weft.hpc.stage', 'upgrade fetch') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Fetch them, and keep the old ones where there is a way back
      weft.hpc.slurm_upgrade:
        step: fetch

- name: Rehearse the upgrade
  hosts: "{{ query('weft.hpc.stage', 'upgrade rehearse') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Try the new Slurm on the config and on a restored backup
      weft.hpc.slurm_upgrade:
        step: rehearse

- name: Move slurmdbd and slurmctld
  hosts: "{{ query('weft.hpc.stage', 'upgrade driver') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Move the servers
      ansible.builtin.import_role: {name: weft.hpc.upgrade, rolespec_validate: false}

- name: Upgrade the canary
  hosts: "{{ query('weft.hpc.stage', 'upgrade canary') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Upgrade one node and run a job
      ansible.builtin.import_role: {name: weft.hpc.upgrade, tasks_from: canary, rolespec_validate: false}

- name: Upgrade the nodes in batches
  hosts: "{{ query('weft.hpc.stage', 'upgrade nodes') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: "{{ lookup('weft.hpc.plan', 'upgrade_batches', errors='ignore') | default(1, true) }}"
  tasks:
    - name: Upgrade a batch
      ansible.builtin.import_role: {name: weft.hpc.upgrade, tasks_from: batch, rolespec_validate: false}

- name: Upgrade the login hosts
  hosts: "{{ query('weft.hpc.stage', 'upgrade clients') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: "{{ lookup('weft.hpc.plan', 'upgrade_batch', errors='ignore') | default(1, true) }}"
  tasks:
    - name: Move the packages and restart sackd
      weft.hpc.slurm_upgrade:
        step: move

- name: End the upgrade
  hosts: "{{ query('weft.hpc.stage', 'upgrade driver') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: End it
      ansible.builtin.import_role: {name: weft.hpc.upgrade, tasks_from: end, rolespec_validate: false}
