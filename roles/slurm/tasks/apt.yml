---
- name: Finish an installation that was cut off
  ansible.builtin.command: dpkg --configure --pending
  environment: {DEBIAN_FRONTEND: noninteractive}
  changed_when: true
  when: __slurm_host.half_installed

- name: Install the packages with apt
  ansible.builtin.apt:
    name: "{{ __slurm_host.packages }}"
    install_recommends: false
    update_cache: true
    cache_valid_time: 3600
    lock_timeout: 600
    # A Slurm daemon that its package starts without a config blocks for 90 s.
    policy_rc_d: 101
