# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_maintenance
short_description: Internal. Plan a drain, a resume or a reboot
version_added: 0.1.0
author: The Weft maintainers
description:
  - Reads the nodes' states on the first controller. The action then plans, and prints the plan.
options:
  task:
    description: What to plan.
    type: str
    choices: [drain, resume, reboot]
    required: true
  config_dir:
    description: The folder of C(slurm.conf).
    type: path
    default: /etc/slurm
"""

EXAMPLES = r"""
- name: Plan the reboot
  weft.hpc.plan_maintenance:
    task: reboot
"""

import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._cluster.day2 import reboot_record
from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm.live import NoAnswer, Slurm
from ..module_utils._slurm.roll import job_ends


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "task": {"type": "str", "choices": ["drain", "resume", "reboot"], "required": True},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
        },
        supports_check_mode=True,
    )
    conf = Path(module.params["config_dir"], "slurm.conf")
    slurm = Slurm(run, str(conf))
    found: dict[str, Any] = {}
    try:
        if not conf.is_file():
            raise Refused(f"there is no {conf}. Run site.yml first.")
        nodes = slurm.nodes()
        found["nodes"] = [[node.name, node.state, sorted(node.flags), node.reason] for node in nodes.values()]
        if module.params["task"] == "reboot":
            found["busy"] = job_ends(slurm, nodes)
            found["record"] = reboot_record.read(Path(reboot_record.PATH), time.time())
    except NoAnswer as error:
        module.fail_json(msg=f"slurmctld does not answer ({error}). Start it, and run this again.")
    except Refused as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **found)


if __name__ == "__main__":
    main()
