---
rdma_manage: true
rdma_modules: []
rdma_sysctl: {}
rdma_topology: true
