# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: survey
short_description: Internal. Survey a host for the plan
version_added: 0.1.0
author: The Weft maintainers
description:
  - Calls M(weft.hpc.node_facts) once, and keeps the answer on the control node.
"""

EXAMPLES = r"""
- name: Survey a host for the plan
  weft.hpc.survey:
"""
