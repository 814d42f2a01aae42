---
reboot_max_out: 1
reboot_update: false
reboot_servers: false
reboot_job_timeout: 86400
reboot_boot_timeout: 1800
reboot_check_timeout: 180
