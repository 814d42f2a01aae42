---
- name: See which hosts have the key
  weft.hpc.plan_rotate_key:
    step: review
  register: __rotate_key_review

- name: Let the jobs start again
  weft.hpc.slurm_rekeying:
    step: finish
    nodes: "{{ __rotate_key_review.nodes }}"
    mark: "{{ __rotate_key_plan.mark }}"
    spent: "{{ __rotate_key_plan.next }}"
    config_dir: "{{ __rotate_key_plan.config_dir }}"
