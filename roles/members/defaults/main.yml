---
members_remove: ""
