---
- name: Build Slurm, if it is not the distribution's
  ansible.builtin.import_playbook: parts/build.yml
  vars: {__weft_purpose: bundle}

- name: Write the bundle
  hosts: "{{ query('weft.hpc.stage', 'builders') }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Gather the packages and write the archive
      ansible.builtin.import_role: {name: weft.hpc.slurm_build, tasks_from: bundle, rolespec_validate: false}
