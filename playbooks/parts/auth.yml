---
- name: Hand out the keys of auth/slurm
  hosts: "{{ query('weft.hpc.stage', 'jwks') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Read the controller's keys, making one if there is none  # noqa: run-once[task]
      weft.hpc.secret:
        path: "{{ lookup('weft.hpc.plan', 'jwks').path }}"
        kind: jwks
      delegate_to: "{{ lookup('weft.hpc.plan', 'primary') }}"
      run_once: true
      no_log: true
      register: __weft_jwks

    - name: Give the host the keys
      weft.hpc.slurm_jwks:
        base64: "{{ __weft_jwks.base64 }}"
