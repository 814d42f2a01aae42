---
- name: "{{ __upgrade_step.title }}"
  weft.hpc.slurm_upgrade:
    step: "{{ __upgrade_step.step }}"
    given: "{{ __upgrade_step.given }}"
  delegate_to: "{{ __upgrade_step.host }}"
