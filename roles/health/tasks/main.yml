---
- name: Install weft-health and what it checks on this node
  weft.hpc.daemon:
    name: weft-health
    service: false
    files: "{{ [lookup('weft.hpc.plan', 'health').program] + __health_plan.files }}"
  register: __health_installed

# A check that ran after the run had lowered an MTU or unmounted a share still went by the old config.
- name: Check again a node that weft-health may have drained  # noqa: no-handler
  ansible.builtin.command:
    argv: ["{{ lookup('weft.hpc.plan', 'health').program.path }}"]
    removes: /run/weft-health/lock
    creates: /run/weft-health/no-drain
  when: __health_installed is changed
  register: __health_verdict
  changed_when: __health_verdict.stdout | default('') is search(' is (resumed|drained)[.]$')
  # Its exit status tells of the node, and slurmd runs it again.
  failed_when: false
