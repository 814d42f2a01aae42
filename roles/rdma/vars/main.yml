---
__rdma_plan: "{{ lookup('weft.hpc.plan', 'host').rdma }}"
