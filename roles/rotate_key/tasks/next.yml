---
- name: Make the new key, unless an interrupted run has  # noqa: run-once[task]
  weft.hpc.secret:
    path: "{{ __rotate_key_plan.next }}"
    kind: key
  delegate_to: "{{ __rotate_key_primary }}"
  run_once: true
  no_log: true
  register: __rotate_key_next
  when: not __rotate_key_plan.given
