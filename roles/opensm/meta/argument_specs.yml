---
argument_specs:
  main:
    short_description: Run the InfiniBand subnet managers
    description:
      - Runs OpenSM on each of C(subnet_managers), as one master and its standbys, and reads the QoS tables
        and the partitions back from the fabric.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      opensm_config:
        description: Keys of opensm.conf. Each is validated, since OpenSM accepts any value.
        type: dict
        default: {}
      opensm_take_over:
        description: Takes the fabric from a subnet manager that Weft did not set up. That reroutes it and
          replaces its partitions.
        type: bool
        default: false
      opensm_allow_disruption:
        description: Applies a change that bounces links or cuts hosts off, even while jobs run.
        type: bool
        default: false
      opensm_timeout:
        description: Seconds for the fabric to show a change before it is undone, from 10 to 3600. One is
          added for every 20 ports.
        type: int
        default: 90
      opensm_guid:
        description: Per host. The port to bind, by its GUID or as C(mlx5_0/1). By default the one in use, or
          else the first InfiniBand port with a link.
        type: raw
      opensm_priority:
        description: Per host. From 0 to 15; the highest is master. By default 14 for the first of
          C(subnet_managers), and one less for each after it.
        type: int
