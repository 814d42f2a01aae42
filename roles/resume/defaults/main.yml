---
resume_any_reason: false
