---
- name: Upgrade the node
  ansible.builtin.import_tasks: batch.yml

- name: Run a job on it
  weft.hpc.slurm_upgrade:
    step: canary
    batch: "{{ ansible_play_batch }}"
    given: {seconds: "{{ __upgrade_plan.canary_wait }}"}
  delegate_to: "{{ __upgrade_primary }}"
