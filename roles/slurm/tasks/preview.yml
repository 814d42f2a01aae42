---
# The package modules fail in check mode on a host with no package lists, or without EPEL.
- name: Name the packages that would be installed
  ansible.builtin.debug:
    msg: >-
      Would install {{ __slurm_install.packages | join(', ') }}
      {{- ", adding their repository and pinning their version" if __slurm_install.pinned else "" }}
  changed_when: true
