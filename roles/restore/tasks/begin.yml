---
- name: Send the archives, and verify them there
  weft.hpc.slurm_restore:
    step: receive
    path: "{{ item.path }}"
    name: "{{ item.part }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __restore_plan.sends }}"

- name: Keep other playbooks away until the backup is in place
  weft.hpc.slurm_restore:
    step: begin

- name: Stop the daemons, a backup controller first
  weft.hpc.slurm_restore:
    step: stop
    name: "{{ item.service }}"
  delegate_to: "{{ item.host }}"
  loop: "{{ __restore_plan.stops }}"
