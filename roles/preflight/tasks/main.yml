---
- name: Survey the controllers and builders that --limit leaves out
  weft.hpc.survey:
  delegate_to: "{{ item }}"
  loop: "{{ lookup('weft.hpc.plan', 'outside') }}"
  # The plan says which controller it cannot do without.
  ignore_unreachable: true

- name: Plan the run
  weft.hpc.plan:
    apply: "{{ __preflight_apply }}"

- name: Prove the plan
  ansible.builtin.import_tasks: prove.yml
  when: __preflight_apply
