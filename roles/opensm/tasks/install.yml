---
- name: Install the InfiniBand tools
  ansible.builtin.import_role: {name: weft.hpc.slurm, tasks_from: install, rolespec_validate: false}
  vars: {__slurm_install: "{{ __opensm_plan.install_tools }}"}

# Debian's package enables its service, which would then compete with that manager after a reboot.
- name: Look for another subnet manager first
  weft.hpc.opensm:
    device: "{{ __opensm_plan.device }}"
    port: "{{ __opensm_plan.port }}"
    guid: "{{ __opensm_plan.guid }}"
    ours: "{{ __opensm_plan.ours }}"
    top_priority: "{{ __opensm_plan.top_priority }}"
    take_over: "{{ __opensm_plan.take_over }}"
  when: not ansible_check_mode

- name: Install the subnet manager
  ansible.builtin.import_role: {name: weft.hpc.slurm, tasks_from: install, rolespec_validate: false}
  vars: {__slurm_install: "{{ __opensm_plan.install }}"}
