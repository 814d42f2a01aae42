---
- name: Check the bundle, and publish its packages
  weft.hpc.send_bundle:
    path: "{{ __package_server_work.unpack.from }}"
    label: "{{ __package_server_work.label }}"
    name: "{{ __package_server_work.unpack.name }}"
    sha256: "{{ __package_server_work.unpack.sha256 }}"
  when: __package_server_work.unpack is mapping

- name: Serve the repositories
  weft.hpc.daemon:
    name: weft-repository
    files: ["{{ __package_server_work.service }}"]
    probe: [python3, -c, "{{ __package_server_probe }}"]

- name: Let the cluster's hosts through the firewall of a builder outside the cluster
  weft.hpc.firewall_trust:
    sources: "{{ __package_server_work.trust }}"
  when: __package_server_work.trust is not none
