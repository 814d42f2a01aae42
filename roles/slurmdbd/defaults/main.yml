---
slurmdbd_service_name: slurmdbd
slurmdbd_config: {}
