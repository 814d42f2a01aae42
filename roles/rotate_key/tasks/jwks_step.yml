---
- name: "Take the other hosts to step {{ __rotate_key_step }}"
  weft.hpc.slurm_jwks: &step
    base64: "{{ __rotate_key_kept.base64 }}"
    next_base64: "{{ __rotate_key_next.base64 }}"
    step: "{{ __rotate_key_step }}"
  when: inventory_hostname != __rotate_key_primary

# It goes last, so that its file tells a later run how far all hosts have come.
- name: "Take the first controller to step {{ __rotate_key_step }}"
  weft.hpc.slurm_jwks: *step
  when: inventory_hostname == __rotate_key_primary
