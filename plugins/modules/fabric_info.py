# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_info
short_description: Read an InfiniBand fabric and name its bad cables
version_added: 0.1.0
author: The Weft maintainers
description:
  - Reads every switch, adapter and cable, live or from saved output of C(ibnetdiscover), and derives Slurm's
    C(topology.conf). It writes nothing, clears no counter, and does not fail on a bad cable.
  - A link is narrow or slow if it falls short of most links like it, or of its own past.
  - Reading the live fabric needs root and infiniband-diags.
attributes:
  check_mode: {description: Changes nothing., support: full}
  diff_mode: {description: Has nothing to show., support: none}
options:
  ibnetdiscover_file:
    description: Saved output, in the default layout or that of C(--ports). By default, the live fabric.
    type: path
  hosts:
    description: The port or node GUIDs of each host. Other adapters are matched by their descriptions.
    type: dict
    default: {}
  aliases:
    description: The name to use for a host name in a description.
    type: dict
    default: {}
  nodes:
    description: The Slurm nodes. By default, every host on the fabric or in O(previous_topology).
    type: list
    elements: str
  previous_topology:
    description: The text of the last C(topology.conf), in which nodes that are down keep their places.
    type: str
    default: ""
  memory:
    description: RV(memory) of an earlier call. Without it no link can be seen to have vanished.
    type: dict
  counters:
    description: Whether to read the live fabric's error counters, with C(ibqueryerrors).
    type: bool
    default: true
  forget:
    description: Drop the vanished links and the earlier rates from O(memory).
    type: bool
    default: false
  device:
    description: The adapter through which to read, such as V(mlx5_0). By default the tools choose.
    type: str
  port:
    description: That adapter's port.
    type: int
  timeout:
    description: Seconds that each tool may take, at most 3600.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Read a saved fabric
  weft.hpc.fabric_info:
    ibnetdiscover_file: /root/fabric.txt
  register: saved

- name: Compare the live fabric with it
  weft.hpc.fabric_info:
    memory: "{{ saved.memory }}"
  become: true
  register: fabric
  failed_when: fabric.problems | length > 0
"""

RETURN = r"""
switches:
  description: Each switch's C(guid), C(description), C(lid), number of C(ports), and C(level), 1 for a leaf.
  type: list
  elements: dict
  returned: success
adapters:
  description: Each adapter's C(guid), C(description), C(host) or null, C(aggregation) and C(ports).
  type: list
  elements: dict
  returned: success
links:
  description:
    - Each cable once, with its ends C(a) and C(b), C(width), C(speed) and C(rate_gbps).
    - An end has C(kind), C(guid), C(description), C(port) and C(port_guid). An adapter comes before a switch.
  type: list
  elements: dict
  returned: success
problems:
  description:
    - One entry a bad cable, with C(a), C(b), the C(hosts) at its ends, a C(message) and C(kinds).
    - C(kind) is the first that applies of V(vanished), V(narrow), V(slow) and V(erroring).
  type: list
  elements: dict
  returned: success
topology_conf:
  description: The text of C(topology.conf) for C(topology/tree).
  type: str
  returned: success
memory:
  description: The cables known so far and the error counters, to keep for the next call.
  type: dict
  returned: success
"""

import gc
import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._rdma.fabric import discover, look
from ..module_utils._rdma.fabric.live import Live
from ..module_utils._rdma.fabric.memory import Memory


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "ibnetdiscover_file": {"type": "path"},
            "hosts": {"type": "dict", "default": {}},
            "aliases": {"type": "dict", "default": {}},
            "nodes": {"type": "list", "elements": "str"},
            "previous_topology": {"type": "str", "default": ""},
            "memory": {"type": "dict"},
            "counters": {"type": "bool", "default": True},
            "forget": {"type": "bool", "default": False},
            "device": {"type": "str"},
            "port": {"type": "int"},
            "timeout": {"type": "int", "default": 120},
        },
        supports_check_mode=True,
    )
    # A fabric is many small values that live to the end, which the collector would only walk again and again.
    gc.disable()
    given = module.params
    try:
        request = look.Request(
            given["hosts"] or {},
            given["aliases"] or {},
            given["nodes"],
            given["previous_topology"] or "",
            Memory.from_json(given["memory"]),
            given["forget"],
        )
        sweep = None
        if given["ibnetdiscover_file"] is not None:
            fabric, warnings = discover.read(given["ibnetdiscover_file"])
        else:
            live = Live(run, given["device"], given["port"], given["timeout"])
            fabric, warnings = live.fabric()
            if given["counters"]:
                sweep, more = live.sweep(fabric, time.time())
                warnings += more
        result = look.describe(fabric, sweep, request)
    except Refused as error:
        module.fail_json(msg=str(error))
    for warning in warnings + result.pop("warnings"):
        module.warn(warning)
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
