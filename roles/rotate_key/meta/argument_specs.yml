---
argument_specs:
  main:
    short_description: Replace the cluster's key
    description:
      - Replaces the munge key, or the key of auth/slurm, on every host.
      - It works from the plan of C(weft.hpc.rotate_key), which runs it.
    author: The Weft maintainers
