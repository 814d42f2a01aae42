---
argument_specs:
  main:
    short_description: Build Slurm's packages
    description:
      - Builds RPMs or debs from C(slurm_source), and publishes them as a signed repository.
      - It works from the plan of C(weft.hpc.site), C(weft.hpc.build) or C(weft.hpc.bundle), which run it.
    author: The Weft maintainers
    options:
      slurm_build_features:
        description: What the packages must support. A build that lacks one of their plugins fails.
        type: list
        elements: str
        choices: [pmix, ucx, hwloc, lua, nvml, jwt, slurmrestd, cgroupv2, hdf5]
        default: [pmix, hwloc, cgroupv2]
      slurm_build_patches:
        description: Files on the control node, applied in order with C(patch -p1).
        type: list
        elements: str
        default: []
      slurm_build_configure_options:
        description: Further arguments for C(configure).
        type: list
        elements: str
        default: []
      slurm_build_cflags:
        description: Compiler flags.
        type: str
      slurm_build_rpm_macros:
        description: Macros to define for rpmbuild.
        type: dict
        default: {}
      slurm_build_bundle_path:
        description: Where C(bundle.yml) writes its archive on the control node, from the current folder.
        type: str
        default: weft-bundle.tar
