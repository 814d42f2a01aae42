---
argument_specs:
  main:
    short_description: Keep the cluster's clocks together
    description:
      - The controllers follow outside time servers, and the other hosts follow the controllers.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      chrony_manage:
        description: Install chrony and replace its config.
        type: bool
        default: false
      chrony_upstream:
        description: The controllers' time servers or pools. With none, the cluster keeps the controller's time.
        type: list
        elements: str
        default: [pool.ntp.org]
