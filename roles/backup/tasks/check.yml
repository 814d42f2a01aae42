---
- name: Check the folders, the schedule and the database
  weft.hpc.slurm_backup:
    task: "{{ __backup_plan.hosts[item].task }}"
    schedule: "{{ __backup_plan.schedule }}"
    local_folder: "{{ __backup_plan.local_folder }}"
  delegate_to: "{{ item }}"
  loop: "{{ __backup_hosts }}"
  check_mode: true
