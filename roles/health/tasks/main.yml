---
- name: Install weft-health and what it checks on this node
  weft.hpc.daemon:
    name: weft-health
    service: false
    files: "{{ [lookup('weft.hpc.plan', 'health').program] + __health_plan.files }}"
