---
- name: Take the last steps in order
  ansible.builtin.include_tasks: step.yml
  loop: "{{ __upgrade_plan.ending }}"
  loop_control: {loop_var: __upgrade_step, label: "{{ __upgrade_step.title }}"}

- name: Mark the upgrade as finished
  ansible.builtin.file:
    path: "{{ __upgrade_plan.mark.path }}"
    state: absent
  delegate_to: "{{ __upgrade_primary }}"

- name: Release the lock
  weft.hpc.run_lock:
  delegate_to: "{{ __upgrade_primary }}"
