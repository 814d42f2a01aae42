# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_upgrade
short_description: Internal. Take one step of an upgrade of Slurm
version_added: 0.1.0
author: The Weft maintainers
description:
  - Each step can be taken again after an interruption. Only V(look) runs in check mode.
options:
  step:
    description: The step.
    type: str
    required: true
    choices: [look, fetch, rehearse, timeouts, stop, install, start, finish, move, halt, revert, drain,
              gather, undrain, canary]
  given:
    description: The step's arguments.
    type: dict
    default: {}
  batch:
    description: Read by the action. The hosts whose nodes the step is about.
    type: list
    elements: str
  work:
    description: Set by the action. The host's part of the plan.
    type: dict
"""

EXAMPLES = r"""
- name: Fetch the packages
  weft.hpc.slurm_upgrade:
    step: fetch
"""

import os
import signal

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._upgrade.steps import Host
from ..module_utils._upgrade.work import Progress, Work, alone

STEPS = [
    *("look", "fetch", "rehearse", "timeouts", "stop", "install", "start", "finish", "move", "halt"),
    *("revert", "drain", "gather", "undrain", "canary"),
]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": STEPS},
            "given": {"type": "dict", "default": {}},
            "batch": {"type": "list", "elements": "str"},
            "work": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    params = module.params
    if module.check_mode and params["step"] != "look":
        module.exit_json(skipped=True)
    # A dropped connection must not stop the package manager half-way.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # Unpacked and repacked files must be readable by Slurm's user.
    os.umask(0o022)
    try:
        with alone():
            host = Host(Work(**params["work"]), run, Progress.load())
            found = getattr(host, params["step"])(**params["given"])
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=host.changed, said=host.said, found=found)


if __name__ == "__main__":
    main()
