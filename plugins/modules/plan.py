# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Internal. Plan the run
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Fails with every problem that the surveys and the variables show.
options:
  apply:
    description: Whether the plan is to be carried out, or only verified.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan the run
  weft.hpc.plan:
"""
