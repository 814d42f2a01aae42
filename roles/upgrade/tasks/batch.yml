---
# The next task fails for them, once it has given back the nodes that did well.
- name: Move the packages and restart slurmd  # noqa: ignore-errors
  weft.hpc.slurm_upgrade:
    step: move
  ignore_errors: true
  ignore_unreachable: true

- name: Give the nodes back once they have registered  # noqa: run-once[task]
  weft.hpc.slurm_upgrade:
    step: undrain
    batch: "{{ ansible_play_batch }}"
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true
