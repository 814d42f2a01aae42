---
__chrony_host: "{{ lookup('weft.hpc.plan', 'host') }}"
__chrony_cluster: "{{ lookup('weft.hpc.plan', 'chrony') }}"
__chrony_serves: "{{ inventory_hostname in __chrony_cluster.controllers }}"
