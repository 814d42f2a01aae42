---
- name: Read the fabric and its error counters
  weft.hpc.survey_fabric:
    counters: true
    forget: "{{ __fabric_check_plan.forget }}"
  delegate_to: "{{ __fabric_check_reader.host | default(inventory_hostname) }}"
  ignore_unreachable: true
  when: __fabric_check_reader is mapping

- name: Print and write the report
  weft.hpc.fabric_report:
  register: __fabric_check_report

- name: Keep the cables and counters for the next look
  weft.hpc.daemon:
    name: fabric-memory
    service: false
    files: ["{{ lookup('weft.hpc.plan', 'fabric_memory') }}"]
  delegate_to: "{{ item }}"
  loop: "{{ __fabric_check_plan.controllers }}"
  diff: false
  # It is a note of what was seen, and each look has a new time.
  changed_when: false
  when: lookup('weft.hpc.plan', 'fabric_memory') is mapping

- name: Drain the nodes with a bad link
  weft.hpc.slurm_drain:
    reasons: "{{ __fabric_check_report.drain }}"
    ignore_unknown: true
    config_dir: "{{ __fabric_check_plan.config_dir }}"
  delegate_to: "{{ __fabric_check_plan.controllers[0] }}"
  when: __fabric_check_plan.drain and __fabric_check_report.drain | length > 0

- name: Fail if the fabric has faults, or was not read
  ansible.builtin.fail:
    msg: "{{ __fabric_check_report.verdict }}"
  when: __fabric_check_report.verdict | length > 0
