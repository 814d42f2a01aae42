# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: reboot_node
short_description: Internal. Take one step of a node's reboot
version_added: 0.1.0
author: The Weft maintainers
description:
  - The action repeats a step until it is done, and notes a failure for M(weft.hpc.reboot_roll).
options:
  step:
    description: The step. The action takes V(empty) before V(reboot), and V(booted) before V(check).
    type: str
    choices: [update, updated, empty, reboot, booted, check]
    required: true
  wanted:
    description: Set by the action. The node's package manager, and what is checked.
    type: dict
  boot:
    description: Set by the action. The boot that is to end.
    type: str
"""

EXAMPLES = r"""
- name: Reboot the node
  weft.hpc.reboot_node:
    step: reboot
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cluster.day2 import reboot_host
from ..module_utils._errors import Refused
from ..module_utils._host import updates
from ..module_utils._host.commands import run
from ..module_utils._host.sysfs import Tree


def main() -> None:
    steps = ["update", "updated", "empty", "reboot", "booted", "check"]
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": steps, "required": True},
            "wanted": {"type": "dict"},
            "boot": {"type": "str"},
        },
    )
    step, wanted, tree, done = module.params["step"], module.params["wanted"], Tree(Path("/")), True
    try:
        if step == "update":
            updates.start(wanted["manager"], run)
        elif step == "updated":
            done = updates.have_ended(run)
        elif step == "empty":
            reboot_host.refuse_if_busy(run)
        elif step == "reboot":
            reboot_host.reboot(run)
        elif step == "booted":
            done = reboot_host.has_booted(module.params["boot"], tree, run)
        else:
            reboot_host.check(wanted, tree, run)
    except (Refused, OSError) as error:
        module.exit_json(done=False, problem="; ".join(str(error).splitlines()))
    module.exit_json(done=done, boot=reboot_host.boot(tree))


if __name__ == "__main__":
    main()
