---
firewall_manage: true
firewall_trusted_networks: []
