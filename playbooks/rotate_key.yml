---
# The plan refuses --limit, so the planner is the first controller and nothing is delegated from it.
- name: Look at the cluster
  ansible.builtin.import_playbook: parts/look.yml

- name: Plan the rotation
  hosts: "{{ query('weft.hpc.stage', 'planner') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan the rotation
      ansible.builtin.import_role: {name: weft.hpc.rotate_key, rolespec_validate: false}

- name: Take the lock
  ansible.builtin.import_playbook: parts/lock.yml
  vars: {__weft_playbook: rotate_key.yml}

- name: Stage the munge key
  hosts: "{{ query('weft.hpc.stage', 'staging') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Stage the key
      ansible.builtin.import_role: {name: weft.hpc.rotate_key, tasks_from: stage, rolespec_validate: false}

- name: Begin the rotation
  hosts: "{{ query('weft.hpc.stage', 'rotation') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Begin the rotation
      ansible.builtin.import_role: {name: weft.hpc.rotate_key, tasks_from: begin, rolespec_validate: false}

- name: Tell the other hosts the moment
  hosts: "{{ query('weft.hpc.stage', 'followers') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Set the host to switch
      weft.hpc.munge_switch: {step: arm}

# A run that is killed before this changes no key for good: the others find themselves unheard, and go back.
- name: Tell the first controller the moment
  hosts: "{{ query('weft.hpc.stage', 'leader') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Set the controller to switch
      weft.hpc.munge_switch: {step: arm}

- name: Switch the munge key
  hosts: "{{ query('weft.hpc.stage', 'staging') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Wait for the switch
      weft.hpc.munge_switch: {step: collect}

- name: See that every munged runs with the controller's key
  hosts: "{{ query('weft.hpc.stage', 'munge') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run munge
      ansible.builtin.import_role: {name: weft.hpc.munge, rolespec_validate: false}

- name: Replace the key of auth/slurm
  hosts: "{{ query('weft.hpc.stage', 'jwks') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Take the three steps
      ansible.builtin.import_role: {name: weft.hpc.rotate_key, tasks_from: jwks, rolespec_validate: false}

- name: Finish the rotation
  hosts: "{{ query('weft.hpc.stage', 'rotation') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Finish the rotation
      ansible.builtin.import_role: {name: weft.hpc.rotate_key, tasks_from: finish, rolespec_validate: false}

- name: Release the lock
  ansible.builtin.import_playbook: parts/unlock.yml
