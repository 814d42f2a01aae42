---
__slurm_build_work: "{{ lookup('weft.hpc.plan', 'builder') }}"
__slurm_build_plan: "{{ __slurm_build_work.build }}"
__slurm_build_is_file: "{{ __slurm_build_plan.source.startswith('/') }}"
__slurm_build_tarball: "{{ __slurm_build_work.incoming }}/{{ __slurm_build_plan.source | basename }}"
