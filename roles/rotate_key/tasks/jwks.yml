---
- name: Get the new key
  ansible.builtin.import_tasks: next.yml

- name: Read the controller's keys  # noqa: run-once[task]
  weft.hpc.secret:
    path: "{{ lookup('weft.hpc.plan', 'jwks').path }}"
    kind: jwks
  delegate_to: "{{ __rotate_key_primary }}"
  run_once: true
  no_log: true
  register: __rotate_key_kept

- name: Accept the new key, sign with it, and forget the old
  ansible.builtin.include_tasks: jwks_step.yml
  loop: [1, 2, 3]
  loop_control: {loop_var: __rotate_key_step}
