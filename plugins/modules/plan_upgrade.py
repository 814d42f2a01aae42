# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_upgrade
short_description: Internal. Plan an upgrade of Slurm
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Refuses an upgrade that cannot work, and prints the plan of one that can.
options:
  phase:
    description: Before the hosts are asked, after that, after a build, and when all is done.
    type: str
    required: true
    choices: [open, plan, again, close]
  patch:
    description: Take only a patch release.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan the upgrade
  weft.hpc.plan_upgrade:
    phase: plan
"""
