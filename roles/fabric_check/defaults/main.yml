---
fabric_check_drain: false
fabric_check_folder: fabric-report
fabric_check_forget: false
