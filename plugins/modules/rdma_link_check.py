# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: rdma_link_check
short_description: Judge a node's InfiniBand, RoCE and iWARP ports
version_added: 0.1.0
author: The Weft maintainers
description:
  - Checks each port's state, rate, width and MTU, that it has a subnet manager or a usable GID, that its
    error counters have not risen since the last look, and that its PCIe link runs at what the adapter and
    its slot can do. It reads C(/sys) alone.
  - A port that has had errors stays at fault for an hour, or until its counters are reset.
attributes:
  check_mode: {description: Judges the same and does not record the look., support: full}
  diff_mode: {description: There is nothing to show., support: N/A, details: It never reports a change.}
options:
  root:
    description: The folder that holds C(sys), so that a saved tree can be read.
    type: path
    default: /
  expect:
    description:
      - The least that every port must show, as C(rate_gbps), C(width), C(link_layer), C(mtu), C(pcie_gts)
        and C(pcie_width). All are optional. C(mtu) is that of the port's network interface.
      - With neither a rate nor a width, an InfiniBand port at 1X is at fault.
    type: dict
  expect_ports:
    description: The same by C(DEVICE) or C(DEVICE/PORT), over O(expect). Each one named must exist.
    type: dict
  unused:
    description: Ports that are not judged, as C(DEVICE) or C(DEVICE/PORT).
    type: list
    elements: str
  state_file:
    description: Where the counters of the last look are kept. By default
      C(/var/lib/weft/link-counters.json), and nowhere if O(root) is not V(/).
    type: path
  fail:
    description: Whether to fail if a port is not ok, or if O(expect) is given and there is no port.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Check that the cabled port runs at 4X EDR
  weft.hpc.rdma_link_check:
    expect: {rate_gbps: 100, width: 4X, link_layer: InfiniBand}
    unused: [mlx5_1]
"""

RETURN = r"""
ports:
  description: A verdict on each port, with its C(guid), C(kind), C(link_layer), C(state), C(rate_gbps),
    C(width) and C(mtu).
  returned: unless an argument is refused
  type: list
  elements: dict
  contains:
    device: {description: The adapter., type: str}
    port: {description: The port's number., type: int}
    ok: {description: Whether it has no problem., type: bool}
    problems: {description: Each fault with its remedy., type: list, elements: str}
    warnings: {description: What could not be judged., type: list, elements: str}
    unused: {description: Whether it was passed over., type: bool}
    counters: {description: The error counters. One that cannot be read is null., type: dict}
"""

from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.sysfs import Tree
from ..module_utils._rdma import counters, expected, link_check


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "expect": {"type": "dict"},
            "expect_ports": {"type": "dict"},
            "unused": {"type": "list", "elements": "str"},
            "state_file": {"type": "path"},
            "fail": {"type": "bool", "default": True},
        },
        supports_check_mode=True,
    )
    given = module.params
    tree = Tree(Path(given["root"] or "/"))
    state = counters.STATE if tree.root == Path("/") else None
    if given["state_file"]:
        state = Path(given["state_file"])
    try:
        expect, unused = expected.from_json(given)
        if not tree.exists("sys"):
            raise Refused(f"root: {tree.root} has no folder sys. Name the folder that holds it.")
        verdicts = link_check.check(tree, expect, unused, state, record=not module.check_mode)
    except Refused as error:
        module.fail_json(msg=str(error))
    for warning in dict.fromkeys(text for verdict in verdicts for text in verdict.warnings):
        module.warn(warning)
    problems = [text for verdict in verdicts for text in verdict.problems]
    if not verdicts and expect[""].to_json():
        problems.append("There is no RDMA port. Check the adapter and its driver with lspci and dmesg.")
    ports = [asdict(verdict) for verdict in verdicts]
    if problems and given["fail"]:
        module.fail_json(msg="\n".join(problems), changed=False, ports=ports)
    module.exit_json(changed=False, ports=ports)


if __name__ == "__main__":
    main()
