---
- name: Run MariaDB, tuned for Slurm
  weft.hpc.daemon:
    name: mariadb
    files:
      - path: "{{ __mariadb_host.mariadb.conf }}"
        content: "{{ lookup('ansible.builtin.template', 'weft.cnf.j2') }}"
    probe: [mariadb-admin, ping]
    timeout: 600
  when: __mariadb_host.mariadb is mapping
