---
slurm_build_features: [pmix, hwloc, cgroupv2]
slurm_build_patches: []
slurm_build_configure_options: []
slurm_build_rpm_macros: {}
slurm_build_bundle_path: weft-bundle.tar
