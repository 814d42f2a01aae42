# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: shared_state
short_description: Internal. Prove that the controllers share their state folder
version_added: 0.1.0
author: The Weft maintainers
description:
  - Every controller takes one step before any takes the next. Each acts as the Slurm user.
options:
  step:
    description: Leave this controller's file, look for everyone's, or remove them.
    type: str
    choices: [write, read, clear]
    required: true
  folder:
    description: C(StateSaveLocation) as the plan has it, with C(path), C(owner) and C(claim).
    type: dict
    required: true
  run:
    description: A word that is the same on all controllers, and new in each run.
    type: str
    required: true
  host:
    description: This controller.
    type: str
    required: true
  hosts:
    description: All the controllers.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Leave a file in the state folder
  weft.hpc.shared_state:
    step: write
    folder: {path: /var/lib/slurm/slurmctld, owner: slurm, claim: true}
    run: "4711"
    host: ctl1
    hosts: [ctl1, ctl2]
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._slurm.shared_state import Proof
from ..module_utils._slurm.trial_job import Clock


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["write", "read", "clear"], "required": True},
            "folder": {"type": "dict", "required": True},
            "run": {"type": "str", "required": True},
            "host": {"type": "str", "required": True},
            "hosts": {"type": "list", "elements": "str", "required": True},
        },
    )
    given = module.params
    proof = Proof(Path(given["folder"]["path"]), given["folder"]["owner"], given["run"])
    try:
        if given["step"] == "write":
            proof.write(given["host"], claim=given["folder"]["claim"])
        elif given["step"] == "read":
            proof.read(given["host"], given["hosts"], Clock())
        else:
            proof.clear()
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
