---
- name: Resume the nodes that are back, drain the next, and wait for their jobs
  weft.hpc.reboot_roll:
    step: advance
  delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"

- name: Stop once the roll is over
  ansible.builtin.meta: end_play
  when: __reboot_round.over

- name: Update the nodes
  ansible.builtin.include_tasks: update.yml
  when: __reboot_plan['update']

- name: Reboot the empty nodes
  weft.hpc.reboot_node:
    step: reboot
  delegate_to: "{{ item }}"
  loop: "{{ __reboot_round.hosts }}"

- name: Wait for their boot, and check their health and links
  weft.hpc.reboot_node:
    step: check
  delegate_to: "{{ item }}"
  loop: "{{ __reboot_round.hosts }}"
