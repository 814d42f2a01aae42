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
