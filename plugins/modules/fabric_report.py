# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_report
short_description: Internal. Write the fabric's report on the control node
version_added: 0.1.0
author: The Weft maintainers
description:
  - Joins the fabric's view and the hosts' into one fault a cable, and prints them.
  - Writes C(fabric.json) and C(fabric.html), except in check mode.
"""

EXAMPLES = r"""
- name: Write the fabric's report
  weft.hpc.fabric_report:
"""
