---
opensm_config: {}
opensm_take_over: false
opensm_allow_disruption: false
opensm_timeout: 90
