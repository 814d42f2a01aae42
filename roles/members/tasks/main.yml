---
- name: Prove that the controllers share their state
  ansible.builtin.include_tasks: share.yml
  when: __members_state.hosts | length > 0 and not ansible_check_mode

# The queue is checked again before slurmctld gets the config, and no job can start there in between.
- name: Keep new jobs off the nodes that leave
  weft.hpc.slurm_withdraw:
    nodes: "{{ __members_plan.withdraw }}"
    config_dir: "{{ __members_cluster.config_dir }}"
  delegate_to: "{{ __members_cluster.primary }}"
  when: __members_plan.withdraw | length > 0

- name: Note the daemons to stop, since the records are about to forget their hosts
  weft.hpc.daemon:
    name: slurm-retiring
    service: false
    files: "{{ __members_plan.marks }}"
  delegate_to: "{{ __members_cluster.primary }}"
  diff: false
  when: __members_plan.marks | length > 0

- name: Retire the controllers that leave
  ansible.builtin.include_tasks: retire.yml
  loop: "{{ __members_plan.slurmctld }}"
  loop_control: {loop_var: __members_retiree, label: "{{ __members_retiree.host }}"}

- name: Check that no former controller could still take over
  ansible.builtin.wait_for:
    host: "{{ item.address }}"
    port: "{{ item.port }}"
    state: stopped
    timeout: 10
    msg: >-
      {{ item.name }}: is no longer a controller, but its slurmctld still runs and could take over the shared
      state. Disable and stop it there, or keep the host in the inventory, outside slurm_controllers.
  delegate_to: "{{ __members_cluster.primary }}"
  loop: "{{ __members_plan.must_be_gone }}"
  when: not ansible_check_mode
