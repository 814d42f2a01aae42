---
__munge_cluster: "{{ lookup('weft.hpc.plan', 'cluster') }}"
__munge_key: "{{ lookup('weft.hpc.plan', 'munge') }}"
__munge_file:
  path: "{{ __munge_key.path }}"
  base64: "{{ __munge_key.given or __munge_kept.base64 }}"
  owner: munge
  mode: "0400"
  secret: true
