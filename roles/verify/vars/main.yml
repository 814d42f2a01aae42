---
__verify_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
__verify_plan: "{{ lookup('weft.hpc.plan', 'verify') }}"
