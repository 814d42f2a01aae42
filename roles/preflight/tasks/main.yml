---
- name: Survey the hosts that are needed outside --limit
  ansible.builtin.import_tasks: outside.yml

- name: Plan the run
  weft.hpc.plan:
    apply: "{{ __preflight_apply }}"

- name: Prove the plan
  ansible.builtin.import_tasks: prove.yml
  when: __preflight_apply
