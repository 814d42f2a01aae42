---
argument_specs:
  main:
    short_description: Name the cluster's hosts in /etc/hosts
    description:
      - Keeps one block in the file, and leaves the rest alone.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      etc_hosts_manage:
        description: List every host of the cluster in C(/etc/hosts).
        type: bool
        default: false
