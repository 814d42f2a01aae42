# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: reboot_roll
short_description: Internal. Move a rolling reboot on in Slurm
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the first controller. Resumes the nodes that are back, and drains the next.
  - The action repeats it until some nodes are empty, or the roll is over.
options:
  step:
    description: V(confirm) only sees that the nodes whose turn it is are still drained and empty.
    type: str
    choices: [advance, confirm]
    required: true
  roll:
    description: Set by the action. How far the roll has come.
    type: dict
  asked:
    description: Set by the action. Tells this roll from another.
    type: str
  config_dir:
    description: The folder of C(slurm.conf).
    type: path
    default: /etc/slurm
"""

EXAMPLES = r"""
- name: Wait for the next nodes
  weft.hpc.reboot_roll:
    step: advance
"""

import time
from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cluster.day2 import reboot_record
from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm.live import Slurm
from ..module_utils._slurm.roll import Roll, advance, confirm


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["advance", "confirm"], "required": True},
            "roll": {"type": "dict"},
            "asked": {"type": "str"},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
        },
    )
    given = module.params
    slurm, roll = Slurm(run, f"{given['config_dir']}/slurm.conf"), Roll.from_json(given["roll"])
    before = (len(roll.turns), len(roll.done))
    try:
        if given["step"] == "advance":
            advance(slurm, roll, time.time())
        else:
            confirm(slurm, roll)
        reboot_record.keep(Path(reboot_record.PATH), roll, given["asked"], time.time())
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=before != (len(roll.turns), len(roll.done)), roll=asdict(roll))


if __name__ == "__main__":
    main()
