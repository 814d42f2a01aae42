# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: review
short_description: Internal. Decide whether the new config stays
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Plans the way back if the new config has stopped a slurmd.
"""

EXAMPLES = r"""
- name: Decide whether the new config stays
  weft.hpc.review:
"""
