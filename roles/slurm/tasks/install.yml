---
- name: Install the packages
  ansible.builtin.include_tasks: "{{ 'preview' if ansible_check_mode else __slurm_install.manager }}.yml"
  when: __slurm_install.packages | length > 0
