---
__package_server_work: "{{ lookup('weft.hpc.plan', 'builder') }}"
__package_server_probe: >-
  import http.client as h, sys; c = h.HTTPConnection('localhost', {{ __package_server_work.port }});
  c.request('HEAD', '/'); sys.exit(c.getresponse().status != 200)
