---
# CPUs, memory and GPUs are read from the nodes. These are the site's own choices.
slurm_config:
  ClusterName: tern
  PriorityType: priority/multifactor
  PriorityWeightAge: 1000
  MpiDefault: pmix

slurm_partitions:
  # Quote a time: YAML reads a bare 24:00:00 as a number.
  - {name: cpu, groups: [cpu], Default: true, MaxTime: 7-00:00:00}
  - {name: gpu, groups: [gpu], MaxTime: "48:00:00"}
  - {name: debug, Nodes: "c[001-002]", MaxTime: "00:30:00"}

# A given value beats a fact.
slurm_nodes:
  - {name: "c[029-032]", Features: bigmem, Weight: 10}

# This cluster has no DNS and no time service of its own.
etc_hosts_manage: true
chrony_manage: true

# Both are in the low table, so they share the links 3 to 1.
rdma_traffic_classes:
  jobs: {service_level: 0, weight: 192}
  storage: {service_level: 1, weight: 64}
rdma_qos_rules:
  - {traffic_class: storage, ulp: nfs}

# A node that loses this is drained.
health_mounts: [/home]
