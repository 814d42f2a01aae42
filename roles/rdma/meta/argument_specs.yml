---
argument_specs:
  main:
    short_description: Make a host's RDMA adapters ready for jobs
    description:
      - Loads the kernel modules, lifts the limit on locked memory, raises the socket buffers and sets IPoIB
        addresses, now and at each boot. Hosts with no adapter are skipped.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      rdma_manage:
        description: With V(false), Weft leaves the hosts' RDMA packages, modules, limits, sysctls and addresses as they are.
        type: bool
        default: true
      rdma_modules:
        description: Kernel modules to load, besides the adapter's driver and the RDMA core.
        type: list
        elements: str
        default: []
      rdma_sysctl:
        description:
          - Kernel settings by name, set exactly as given.
          - By default the largest socket buffers are raised to 16 MiB, and never lowered. A null value drops a default.
        type: dict
        default: {}
      rdma_ipoib:
        description:
          - Per host. An address with its prefix length, such as V(10.20.0.17/16), for the first InfiniBand port.
          - Or a list of mappings with C(address), and optionally C(interface) or C(port), C(mtu) and C(pkey).
        type: raw
      rdma_expect:
        description: Per host. What its ports must show, as C(rate_gbps), C(width), C(link_layer) and C(mtu).
        type: dict
      rdma_unused_ports:
        description: Per host. Ports that are not judged, as V(mlx5_1) or V(mlx5_1/2).
        type: list
        elements: str
      rdma_traffic_classes:
        description: Named traffic classes, each with a service level, virtual lane, table, weight and DSCP.
        type: raw
      rdma_partitions:
        description: InfiniBand partitions and their members.
        type: raw
      rdma_qos_rules:
        description: Rules that put traffic into a class.
        type: raw
      rdma_topology:
        description: Writes topology.conf from the fabric, unless C(slurm_config) sets C(TopologyPlugin).
        type: bool
        default: true
