# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: rdma_host
short_description: Internal. Bring a host's RDMA modules, limits, sysctls and IPoIB addresses into line
version_added: 0.1.0
author: The Weft maintainers
description:
  - Sets them now and for each boot. Role C(weft.hpc.rdma) calls it on the hosts that are out of line.
  - It takes away only addresses that it set itself.
attributes:
  check_mode:
    description: Reports what would change. Addresses show only once their interface's modules are loaded.
    support: full
  diff_mode: {description: Shows the files and each action., support: full}
options:
  modules:
    description: Kernel modules besides the adapter's driver and the RDMA core.
    type: list
    elements: str
    default: []
  sysctl:
    description: Kernel settings, as in C(rdma_sysctl).
    type: dict
    default: {}
  ipoib:
    description: Addresses, as in C(rdma_ipoib).
    type: raw
  unused:
    description: Ports that get an address only if it names them.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Set up the RDMA stack
  weft.hpc.rdma_host:
    modules: [ib_iser]
    ipoib: 10.20.0.17/16
"""

RETURN = r"""
"""

import signal
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._host.sysfs import Tree
from ..module_utils._rdma import ipoib, sysctl
from ..module_utils._rdma.stack_apply import Stack
from ..module_utils._rdma.stack_gap import Wanted, read_modules


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "modules": {"type": "list", "elements": "str", "default": []},
            "sysctl": {"type": "dict", "default": {}},
            "ipoib": {"type": "raw"},
            "unused": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    # The connection may run over the very address that is being replaced.
    signal.signal(signal.SIGHUP, lambda *_: None)
    given = module.params
    try:
        wanted = Wanted(
            read_modules(given["modules"]),
            sysctl.read(given["sysctl"]),
            ipoib.read(given["ipoib"]),
            given["unused"],
        )
        stack = Stack(wanted, Tree(Path("/")), run)
        outcome = stack.preview() if module.check_mode else stack.converge()
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    for warning in outcome.warnings:
        module.warn(warning)
    module.exit_json(changed=bool(outcome.diff), **({"diff": outcome.diff} if module._diff else {}))


if __name__ == "__main__":
    main()
