---
__upgrade_plan: "{{ lookup('weft.hpc.plan', 'upgrade') }}"
__upgrade_primary: "{{ lookup('weft.hpc.plan', 'primary') }}"
