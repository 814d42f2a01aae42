---
ansible:
  env:
    LAB_OPTIONS: --os el9 --nodes 2
