---
__rdma_plan: "{{ lookup('weft.hpc.plan', 'host').host | default(none) }}"
