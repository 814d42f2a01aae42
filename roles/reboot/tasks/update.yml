---
- name: Start the updates
  weft.hpc.reboot_node:
    step: update
  delegate_to: "{{ item }}"
  loop: "{{ __reboot_round.hosts }}"

- name: Wait for the updates
  weft.hpc.reboot_node:
    step: updated
  delegate_to: "{{ item }}"
  loop: "{{ __reboot_round.hosts }}"

- name: See that the nodes are still drained and empty
  weft.hpc.reboot_roll:
    step: confirm
  delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
