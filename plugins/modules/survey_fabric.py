# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: survey_fabric
short_description: Internal. Read the fabric
version_added: 0.1.0
author: The Weft maintainers
description:
  - Calls M(weft.hpc.fabric_info) with what the plan knows, and only warns if that fails.
options:
  counters:
    description: Whether to read the error counters too.
    type: bool
    default: false
  forget:
    description: Whether to accept the cables as they are.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the fabric
  weft.hpc.survey_fabric:
"""
