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

- name: Install what is missing
  ansible.builtin.include_tasks: "{{ 'preview' if ansible_check_mode else __slurm_host.manager }}.yml"
  when: __slurm_host.packages | length > 0
