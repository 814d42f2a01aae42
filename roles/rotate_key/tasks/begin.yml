---
- name: Mark the rotation, and hold back the jobs that it could harm
  weft.hpc.slurm_rekeying:
    step: begin
    nodes: "{{ __rotate_key_plan.nodes }}"
    mark: "{{ __rotate_key_plan.mark }}"
    pause: "{{ __rotate_key_plan.pause }}"
    config_dir: "{{ __rotate_key_plan.config_dir }}"
  when: __rotate_key_plan.begins

- name: Fix the moment of the switch
  weft.hpc.plan_rotate_key:
    step: moment
  when: __rotate_key_plan.begins and __rotate_key_plan.pause
