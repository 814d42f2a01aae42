# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_backup
short_description: Internal. Plan a backup
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Works out which host backs up what, and prints that.
"""

EXAMPLES = r"""
- name: Plan the backup
  weft.hpc.plan_backup:
"""
