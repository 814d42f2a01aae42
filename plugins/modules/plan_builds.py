# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_builds
short_description: Internal. Plan the builds
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node. Gives each system and architecture to one builder.
"""

EXAMPLES = r"""
- name: Plan the builds
  weft.hpc.plan_builds:
"""
