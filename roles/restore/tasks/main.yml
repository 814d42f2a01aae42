---
- name: Load the database
  weft.hpc.slurm_restore:
    step: database
  delegate_to: "{{ item }}"
  loop: "{{ __restore_plan.database_hosts }}"

- name: Put the controller's files back
  weft.hpc.slurm_restore:
    step: controller

- name: Clear up, and let other playbooks run again
  weft.hpc.slurm_restore:
    step: finish
  delegate_to: "{{ item }}"
  loop: "{{ __restore_plan.servers }}"
