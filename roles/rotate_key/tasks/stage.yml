---
- name: Get the new key
  ansible.builtin.import_tasks: next.yml

- name: Put the new key beside the old
  weft.hpc.munge_switch:
    step: stage
    base64: "{{ __rotate_key_plan.given or __rotate_key_next.base64 }}"
