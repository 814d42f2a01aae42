---
- name: Set up the RDMA modules, limits, sysctls and IPoIB addresses
  weft.hpc.rdma_host:
    modules: "{{ __rdma_plan.modules }}"
    sysctl: "{{ __rdma_plan.sysctl }}"
    ipoib: "{{ __rdma_plan.ipoib }}"
    unused: "{{ __rdma_plan.unused }}"
  when: __rdma_plan is mapping
