---
__fabric_check_plan: "{{ lookup('weft.hpc.plan', 'fabric_check') }}"
__fabric_check_reader: "{{ lookup('weft.hpc.plan', 'fabric_reader') }}"
