# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: read_inventory
short_description: Internal. Check the inventory and Weft's variables
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the control node, before any host is contacted.
options:
  purpose:
    description: What the run is for. A build or a bundle needs only the builders.
    type: str
    choices: [cluster, build, bundle]
    default: cluster
"""

EXAMPLES = r"""
- name: Check the inventory and Weft's variables
  weft.hpc.read_inventory:
"""
