---
# The package modules fail in check mode on a host with no package lists, or without EPEL.
- name: Name the packages that would be installed
  ansible.builtin.debug:
    msg: "Would install {{ __slurm_install.packages | join(', ') }}{{ __slurm_pins if __slurm_install.pinned else '' }}"
  vars:
    __slurm_pins: ", adding their repository and pinning their version"
  changed_when: true
