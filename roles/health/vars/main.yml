---
__health_plan: "{{ lookup('weft.hpc.plan', 'host').health }}"
