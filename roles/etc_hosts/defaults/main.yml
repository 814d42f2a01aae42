---
etc_hosts_manage: false
