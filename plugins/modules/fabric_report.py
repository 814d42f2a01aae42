# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_report
short_description: Internal. Write the fabric's report on the control node
version_added: 0.1.0
author: The Weft maintainers
description:
  - Joins the fabric's view and the hosts' into one fault a cable.
  - Writes C(fabric.json) and C(fabric.html), except in check mode. It reports no change, and does not fail
    on a fault.
options:
  fabric: {description: The result of M(weft.hpc.fabric_info). RoCE and iWARP have none., type: dict}
  ports: {description: "Each host's ports, from M(weft.hpc.rdma_link_check).", type: dict, default: {}}
  unreached: {description: The hosts that could not be checked., type: list, elements: str, default: []}
  nodes: {description: The name in Slurm of each host that is a node., type: dict, default: {}}
  folder: {description: Where the two files go., type: path, required: true}
"""

EXAMPLES = r"""
- name: Write the fabric's report
  weft.hpc.fabric_report:
    fabric: "{{ fabric }}"
    ports: {n1: "{{ links.ports }}"}
    nodes: {n1: n1}
    folder: reports
"""

RETURN = r"""
table: {description: The report as lines of text., returned: success, type: list, elements: str}
faults: {description: The number of faults., returned: success, type: int}
drain: {description: A reason for each node whose own cable or adapter is bad., returned: success, type: dict}
paths: {description: The files written., returned: success, type: list, elements: str}
"""
