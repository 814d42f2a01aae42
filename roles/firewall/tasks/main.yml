---
- name: Let the cluster's hosts through the firewall
  weft.hpc.firewall_trust:
    sources: "{{ lookup('weft.hpc.plan', 'trusted') }}"
  delegate_to: "{{ item }}"
  loop: "{{ lookup('weft.hpc.plan', 'host').firewall }}"
