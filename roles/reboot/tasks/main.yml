---
# Which node is next depends on the jobs, so one host drives all rounds and the work is delegated.
- name: Go round until the roll is over
  ansible.builtin.include_tasks: round.yml
  loop: "{{ range(__reboot_plan.rounds) | list }}"
  loop_control: {loop_var: __reboot_number}
