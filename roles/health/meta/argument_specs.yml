---
argument_specs:
  main:
    short_description: Drain a compute node while it has a fault
    description:
      - Installs C(weft-health), which Slurm runs as its HealthCheckProgram.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      health_manage:
        description: Whether Slurm runs C(weft-health). A HealthCheckProgram in C(slurm_config) also turns it off.
        type: bool
        default: true
      health_interval:
        description: Seconds between two checks of a node.
        type: int
        default: 300
      health_max_drain_percent:
        description: The share of the nodes that C(weft-health) may keep drained. One node is always allowed.
        type: int
        default: 20
      health_mounts:
        description: Mount points that must be mounted and answer. Each is a path, or has C(path) and optionally
          C(type) and C(writable). May differ between hosts.
        type: raw
        default: []
      health_disks:
        description: Paths whose file system must not be full. Each is a path, or has C(path) and C(min_free),
          such as V(10G) or V(5%). May differ between hosts.
        type: raw
        default: [/, /tmp, /var/spool]
      health_checks:
        description: Shell commands, run as root, that must exit with 0. Each is a command, or has C(command) and
          optionally C(name) and C(timeout). May differ between hosts.
        type: raw
        default: []
