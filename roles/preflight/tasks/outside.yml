---
- name: Survey the controllers, builders and subnet managers that --limit leaves out
  weft.hpc.survey:
  delegate_to: "{{ item }}"
  loop: "{{ lookup('weft.hpc.plan', 'outside') }}"
  # The plan says which controller it cannot do without.
  ignore_unreachable: true
