---
__mariadb_host: "{{ lookup('weft.hpc.plan', 'host') }}"
