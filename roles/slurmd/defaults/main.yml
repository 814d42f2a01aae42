---
slurmd_service_name: slurmd
