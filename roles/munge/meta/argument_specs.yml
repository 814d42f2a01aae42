---
argument_specs:
  main:
    short_description: Run munge
    description:
      - Runs munge with the cluster's key.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
