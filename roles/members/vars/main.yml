---
__members_plan: "{{ lookup('weft.hpc.plan', 'members') }}"
__members_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
__members_state: "{{ lookup('weft.hpc.plan', 'shared_state') }}"
