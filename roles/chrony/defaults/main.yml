---
chrony_manage: false
chrony_upstream:
  - pool.ntp.org
