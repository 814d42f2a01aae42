---
verify_timeout: 60
