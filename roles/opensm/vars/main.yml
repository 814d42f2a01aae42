---
__opensm_plan: "{{ lookup('weft.hpc.plan', 'host').opensm }}"
