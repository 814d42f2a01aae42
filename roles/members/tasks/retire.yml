---
# A host that has left is often broken or off, and must not hold up the cluster.
- name: Stop and disable the daemon of a host that has left
  weft.hpc.retire:
    service: "{{ __members_retiree.service }}"
    controllers: "{{ __members_plan.controllers }}"
    spare_jobs: "{{ __members_retiree.program == 'slurmd' }}"
  delegate_to: "{{ __members_retiree.host }}"
  register: __members_stopped
  ignore_errors: true
  ignore_unreachable: true

- name: Note that it is done
  ansible.builtin.file:
    path: "{{ __members_retiree.mark }}"
    state: absent
  delegate_to: "{{ __members_cluster.primary }}"
  throttle: 4
  diff: false
  when: __members_stopped.retired is defined

- name: Say what is left to do
  ansible.builtin.debug:
    msg: >-
      {{ __members_retiree.host }}: {{ __members_retiree.service }} could not be stopped. Each run tries again
      for as long as the inventory has the host.
  when: __members_stopped.retired is not defined
