# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: survey_links
short_description: Internal. Check a host's links
version_added: 0.1.0
author: The Weft maintainers
description:
  - Calls M(weft.hpc.rdma_link_check) with what the plan expects, and keeps the result for the report.
"""

EXAMPLES = r"""
- name: Check a host's links
  weft.hpc.survey_links:
"""
