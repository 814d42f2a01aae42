---
- name: Build and verify the cluster
  ansible.builtin.import_playbook: weft.hpc.site
