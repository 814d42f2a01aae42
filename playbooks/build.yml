---
- name: Build Slurm, and install it nowhere
  ansible.builtin.import_playbook: parts/build.yml
  vars: {__weft_purpose: build}
