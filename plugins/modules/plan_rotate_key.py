# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_rotate_key
short_description: Internal. Plan a key rotation
version_added: 0.1.0
author: The Weft maintainers
description:
  - Makes the decisions of C(weft.hpc.rotate_key), on the control node.
options:
  step:
    description:
      - V(plan) refuses the rotation or prints its plan.
      - V(moment) fixes when the hosts switch.
      - V(review) prints the gap, and returns the nodes that have the key.
    type: str
    choices: [plan, moment, review]
    required: true
"""

EXAMPLES = r"""
- name: Plan the rotation
  weft.hpc.plan_rotate_key: {step: plan}
"""
