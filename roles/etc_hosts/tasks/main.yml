---
- name: List the cluster's hosts in /etc/hosts
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} Weft cluster hosts"
    block: "{{ lookup('weft.hpc.plan', 'hosts_block') }}"
  delegate_to: "{{ item }}"
  loop: "{{ lookup('weft.hpc.plan', 'host').etc_hosts }}"
