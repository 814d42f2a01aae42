---
- name: Mark the upgrade as unfinished
  weft.hpc.daemon:
    name: upgrade-mark
    service: false
    files: ["{{ __upgrade_plan.mark }}"]
  delegate_to: "{{ __upgrade_primary }}"
  diff: false

# A task's own loop would go on after a step has failed.
- name: Take the servers' steps in order
  ansible.builtin.include_tasks: step.yml
  loop: "{{ __upgrade_plan.steps }}"
  loop_control: {loop_var: __upgrade_step, label: "{{ __upgrade_step.title }}"}

- name: Keep new jobs off the old nodes, and see which nodes share a job
  weft.hpc.slurm_upgrade:
    step: gather
    batch: "{{ __upgrade_plan.nodes }}"
  delegate_to: "{{ __upgrade_primary }}"
  when: __upgrade_plan.nodes | length > 0
