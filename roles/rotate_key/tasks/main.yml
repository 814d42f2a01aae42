---
- name: Plan the rotation
  weft.hpc.plan_rotate_key:
    step: plan
