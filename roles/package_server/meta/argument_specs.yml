---
argument_specs:
  main:
    short_description: Serve a builder's repositories
    description:
      - Takes in a bundle, and serves the signed repositories to the nodes over HTTP.
      - It works from the plan of C(weft.hpc.site), which runs it.
    author: The Weft maintainers
