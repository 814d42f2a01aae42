# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_restore
short_description: Internal. Plan a restore, and ask before it begins
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Verifies the archives, checks them against the inventory, prints the plan
    with the jobs that it would lose, and asks for the cluster's name.
options:
  packages_only:
    description: Plan only the hosts' packages again, now that they have been built.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan the restore
  weft.hpc.plan_restore:
"""
