---
- name: Exchange files through the state folder
  module_defaults:
    weft.hpc.shared_state:
      folder: "{{ __members_state.folder }}"
      run: "{{ __members_state.run }}"
      hosts: "{{ __members_state.hosts }}"
  # A hard mount whose server is away blocks for ever.
  timeout: 180
  block:
    - name: Write a file as the Slurm user on each controller
      weft.hpc.shared_state: {step: write, host: "{{ item }}"}
      delegate_to: "{{ item }}"
      loop: "{{ __members_state.hosts }}"

    - name: Find every controller's file on each
      weft.hpc.shared_state: {step: read, host: "{{ item }}"}
      delegate_to: "{{ item }}"
      loop: "{{ __members_state.hosts }}"
  always:
    - name: Remove those files
      weft.hpc.shared_state: {step: clear, host: "{{ item }}"}
      delegate_to: "{{ item }}"
      loop: "{{ __members_state.hosts }}"
