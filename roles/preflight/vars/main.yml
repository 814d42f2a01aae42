---
__preflight_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
