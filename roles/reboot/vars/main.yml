---
__reboot_plan: "{{ lookup('weft.hpc.plan', 'reboot') }}"
__reboot_round: "{{ lookup('weft.hpc.plan', 'round') }}"
