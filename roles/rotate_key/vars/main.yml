---
__rotate_key_plan: "{{ lookup('weft.hpc.plan', 'rotation') }}"
__rotate_key_primary: "{{ lookup('weft.hpc.plan', 'primary') }}"
