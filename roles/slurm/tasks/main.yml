---
- name: Create the Slurm user, before a package gives it some other uid
  when: __slurm_host.user is mapping
  block:
    - name: Create the Slurm user's group
      ansible.builtin.group:
        name: "{{ __slurm_user.group }}"
        gid: "{{ omit if __slurm_user.gid is none else __slurm_user.gid }}"
        system: "{{ __slurm_user.system }}"

    - name: Create the Slurm user
      ansible.builtin.user:
        name: "{{ __slurm_user.name }}"
        uid: "{{ __slurm_user.uid }}"
        group: "{{ __slurm_user.group }}"
        groups: "{{ __slurm_user.groups or omit }}"
        comment: "{{ __slurm_user.comment }}"
        home: "{{ __slurm_user.home }}"
        create_home: "{{ __slurm_user.home != '/nonexistent' }}"
        shell: "{{ __slurm_user.shell }}"
        system: "{{ __slurm_user.system }}"

- name: Name Slurm's repository, and pin its version
  weft.hpc.daemon:
    name: "{{ __slurm_host.repository.name }}"
    service: false
    files: "{{ __slurm_host.repository.files }}"
    directories: "{{ __slurm_host.repository.directories }}"
  when: __slurm_host.repository is mapping

- name: Install what is missing
  ansible.builtin.import_tasks: install.yml
  vars:
    __slurm_install: "{{ __slurm_host }}"
