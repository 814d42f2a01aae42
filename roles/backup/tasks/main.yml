---
- name: Take a backup, and fetch a copy
  weft.hpc.slurm_backup:
    task: "{{ __backup_plan.hosts[item].task }}"
    local_folder: "{{ __backup_plan.local_folder }}"
  delegate_to: "{{ item }}"
  loop: "{{ __backup_hosts }}"

- name: Install weft-backup and its timer
  weft.hpc.daemon:
    name: weft-backup
    service: false
    files: "{{ __backup_plan.hosts[item].files }}"
  delegate_to: "{{ item }}"
  loop: "{{ __backup_hosts }}"

- name: Start the timer, or stop it
  ansible.builtin.systemd_service:
    name: weft-backup.timer
    daemon_reload: true
    enabled: "{{ __backup_plan.schedule | length > 0 }}"
    state: "{{ 'started' if __backup_plan.schedule else 'stopped' }}"
  delegate_to: "{{ item }}"
  loop: "{{ __backup_hosts }}"
