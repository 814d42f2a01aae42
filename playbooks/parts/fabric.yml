---
- name: Set up the interfaces of the drivers that have just been loaded
  hosts: "{{ query('weft.hpc.stage', 'rdma') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Set up RDMA
      ansible.builtin.import_role: {name: weft.hpc.rdma, rolespec_validate: false}

- name: Run the subnet managers, the master first
  hosts: "{{ query('weft.hpc.stage', 'opensm') }}"
  gather_facts: false
  become: true
  serial: 1
  tasks:
    - name: Run OpenSM
      ansible.builtin.import_role: {name: weft.hpc.opensm, rolespec_validate: false}

- name: Take the topology from the fabric
  hosts: "{{ query('weft.hpc.stage', 'fabric') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Read the fabric
      weft.hpc.survey_fabric:
      delegate_to: "{{ lookup('weft.hpc.plan', 'fabric_reader').host }}"
      ignore_unreachable: true

    # The config is proven before slurmctld gets it.
    - name: Plan with the fabric
      weft.hpc.plan:
        apply: true

    - name: Keep the cables, so that one that vanishes is missed
      weft.hpc.daemon:
        name: fabric-memory
        service: false
        files: ["{{ lookup('weft.hpc.plan', 'fabric_memory') }}"]
      delegate_to: "{{ item }}"
      loop: "{{ lookup('weft.hpc.plan', 'cluster').controllers }}"
      diff: false
      when: lookup('weft.hpc.plan', 'fabric_memory') is mapping
