---
opensm_config: {}
opensm_take_over: false
opensm_allow_disruption: false
