# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_fabric_check
short_description: Internal. Plan the check of the fabric
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Works out what each port must show, and where the fabric is read.
"""

EXAMPLES = r"""
- name: Plan the check of the fabric
  weft.hpc.plan_fabric_check:
"""
