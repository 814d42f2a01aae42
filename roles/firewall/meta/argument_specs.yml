---
argument_specs:
  main:
    short_description: Let the cluster's hosts through a running firewall
    description:
      - MPI uses any port, so all traffic between the cluster's hosts is allowed. Nothing else is opened.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
    options:
      firewall_manage:
        description: Add the rules where ufw or firewalld is running.
        type: bool
        default: true
      firewall_trusted_networks:
        description: Networks to allow besides the hosts' own addresses, so that a new node needs no new rule.
        type: list
        elements: str
        default: []
