---
argument_specs:
  main:
    short_description: Reboot compute nodes without ending a job
    description: Each node is drained, rebooted once it is empty, checked and resumed. Idle nodes go first.
    options:
      reboot_nodes:
        description:
          - The nodes that C(reboot.yml) reboots, as a Slurm host list or a list of those.
          - By default, every compute node in the run.
        type: raw
      reboot_max_out:
        description: How many nodes may be draining for their reboot, rebooting, or failed from it, at one time.
        type: int
        default: 1
      reboot_update:
        description: Install the system's updates on each node once it is empty. Slurm's packages stay as they are.
        type: bool
        default: false
      reboot_servers:
        description:
          - Also reboot a compute node that is a controller, slurmdbd's host, a login host, a subnet manager or an
            NFS server. Jobs on other nodes can fail while it is away.
        type: bool
        default: false
      reboot_job_timeout:
        description: Seconds that the whole run may spend waiting for jobs. With 0, only idle nodes are rebooted.
        type: int
        default: 86400
      reboot_boot_timeout:
        description: Seconds that a node has to boot, and that a controller may be silent.
        type: int
        default: 1800
      reboot_check_timeout:
        description: Seconds that a node has after its boot to pass the checks, and again to register with Slurm.
        type: int
        default: 180
