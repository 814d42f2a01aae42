---
__backup_plan: "{{ lookup('weft.hpc.plan', 'backup') }}"
__backup_hosts: "{{ __backup_plan.hosts | list }}"
