---
- name: Upgrade the node, and those that share a job with it
  ansible.builtin.import_tasks: batch.yml

- name: Run a job on it  # noqa: run-once[task]
  weft.hpc.slurm_upgrade:
    step: canary
    batch: "{{ __upgrade_plan.canary }}"
    given: {seconds: "{{ __upgrade_plan.canary_wait }}"}
  delegate_to: "{{ __upgrade_primary }}"
  run_once: true
