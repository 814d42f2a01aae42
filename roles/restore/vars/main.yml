---
__restore_plan: "{{ lookup('weft.hpc.plan', 'restore') }}"
