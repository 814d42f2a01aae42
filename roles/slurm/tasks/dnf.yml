---
- name: Enable EPEL, which has Slurm
  ansible.builtin.dnf:
    name: epel-release
  when: __slurm_host.epel

- name: Install the packages with dnf
  ansible.builtin.dnf:
    name: "{{ __slurm_host.packages }}"
    # EPEL needs CodeReady Builder, whose name differs by vendor.
    enablerepo: [crb, "*codeready*builder*rpms", "ol*_codeready_builder"]
    lock_timeout: 600
