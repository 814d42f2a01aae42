# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_jwks
short_description: Internal. Give a host the keys of auth/slurm
version_added: 0.1.0
author: The Weft maintainers
description:
  - Writes C(slurm.jwks), and makes each running daemon that is older than the file read it.
  - The action takes O(path), O(owner) and O(services) from the plan.
options:
  base64:
    description: The file.
    type: str
    required: true
  step:
    description: For the action, which then sends the file for this step of a rotation.
    type: int
    choices: [1, 2, 3]
  next_base64:
    description: For the action, the key that the rotation brings.
    type: str
  path:
    description: Where the file goes.
    type: path
    required: true
  owner:
    description: The Slurm user.
    type: str
    required: true
  services:
    description: For each service, V(reload), V(restart) or V(reconfigure).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Hand out the keys
  weft.hpc.slurm_jwks:
    base64: "{{ kept.base64 }}"
"""

import base64
import signal
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm.jwks_load import Loader


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "base64": {"type": "str", "required": True, "no_log": True},
            "step": {"type": "int", "choices": [1, 2, 3]},
            "next_base64": {"type": "str", "no_log": True},
            "path": {"type": "path", "required": True},
            "owner": {"type": "str", "required": True},
            "services": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    # A dropped connection must not stop it between a reconfigure and the partitions' states.
    signal.signal(signal.SIGHUP, lambda *_: None)
    given = module.params
    try:
        changed = Loader(Path(given["path"]), run).install(
            base64.b64decode(given["base64"]), given["owner"], given["services"], only_look=module.check_mode
        )
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=changed)


if __name__ == "__main__":
    main()
