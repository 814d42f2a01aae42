---
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Find the jobs
  hosts: "{{ query('weft.hpc.stage', 'members') }}"
  gather_facts: false
  become: true
  tasks:
    - name: List the jobs that this host knows
      weft.hpc.slurm_restore:
        step: jobs

- name: Plan the restore
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  tasks:
    - name: Verify the backup, plan and ask
      weft.hpc.plan_restore:

- name: Lock the cluster
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: restore.yml}

- name: Begin the restore
  hosts: "{{ query('weft.hpc.stage', 'restoring') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Send the backup and stop the daemons
      ansible.builtin.import_role: {name: weft.hpc.restore, tasks_from: begin, rolespec_validate: false}

- name: Build and serve Slurm's packages
  hosts: "{{ query('weft.hpc.stage', 'builders') }}"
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

- name: Plan with the packages that exist now
  hosts: "{{ query('weft.hpc.stage', 'planner after publish') }}"
  gather_facts: false
  tasks:
    - name: Plan the packages
      weft.hpc.plan_restore:
        packages_only: true

- name: Prepare the servers that are bare
  hosts: "{{ query('weft.hpc.stage', 'restored servers') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Name the hosts
      ansible.builtin.import_role: {name: weft.hpc.etc_hosts, rolespec_validate: false}

    - name: Open the firewall
      ansible.builtin.import_role: {name: weft.hpc.firewall, rolespec_validate: false}

    - name: Install Slurm
      ansible.builtin.import_role: {name: weft.hpc.slurm, rolespec_validate: false}

- name: Run the database server
  hosts: "{{ query('weft.hpc.stage', 'restored database') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run MariaDB
      ansible.builtin.import_role: {name: weft.hpc.mariadb, rolespec_validate: false}

- name: Restore
  hosts: "{{ query('weft.hpc.stage', 'restoring') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Put the backup in place
      ansible.builtin.import_role: {name: weft.hpc.restore, rolespec_validate: false}

- name: Unlock the cluster
  ansible.builtin.import_playbook: parts/unlock.yml

- name: Start the cluster
  ansible.builtin.import_playbook: site.yml
  when: not ansible_check_mode
