---
- name: Run chrony
  weft.hpc.daemon:
    name: "{{ __chrony_host.chrony.service }}"
    files:
      - path: "{{ __chrony_host.chrony.conf }}"
        content: "{{ lookup('ansible.builtin.template', 'chrony.conf.j2') }}"
        validate: [chronyd, -p, -f, "%s"]
    probe: [chronyc, -n, tracking]
  register: __chrony_daemon

- name: Wait until the clock follows the controller's
  ansible.builtin.command: chronyc waitsync 90 0 0 1
  changed_when: false
  when: __chrony_daemon.changed and not __chrony_serves
