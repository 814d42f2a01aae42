# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_database
short_description: Internal. Create slurmdbd's database and user in the local MariaDB
version_added: 0.1.0
author: The Weft maintainers
description:
  - Creates the database, and a user that can use it from this host alone.
  - A new password is added beside the old one, which a second call revokes once slurmdbd answers.
  - Fails while the database's disk is full.
options:
  name:
    description: The database.
    type: str
    required: true
  user:
    description: Its user.
    type: str
    required: true
  password_base64:
    description: The user's password, in base64.
    type: str
    required: true
  revoke:
    description: Revokes the user's other passwords, and does nothing else.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Create the accounting database
  weft.hpc.slurm_database: {name: slurm_acct_db, user: slurm, password_base64: "{{ password | b64encode }}"}
"""

RETURN = r"""
steps:
  description: What was done.
  returned: success
  type: list
  elements: str
revocable:
  description: Whether the user had another password.
  returned: success
  type: bool
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._host.systemd import Service
from ..module_utils._slurm.database import Database, Gap


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "user": {"type": "str", "required": True},
            "password_base64": {"type": "str", "required": True, "no_log": True},
            "revoke": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    given = module.params
    try:
        password = base64.b64decode(given["password_base64"]).decode().strip()
        database = Database(given["name"], given["user"], password, run)
        if module.check_mode and not Service("mariadb", run).status().active:
            gap = Gap({f"create the database {database.name} and its user, unless MariaDB has them": ""})
        else:
            database.require_room()
            gap = database.gap()
        steps = gap.after if given["revoke"] else gap.before
        if not module.check_mode:
            database.do(steps)
    except Refused as error:
        module.fail_json(msg=str(error))
    shown = {"diff": {"prepared": "\n".join(steps) + "\n"}} if steps and module._diff else {}
    module.exit_json(changed=bool(steps), steps=list(steps), revocable=bool(gap.after), **shown)


if __name__ == "__main__":
    main()
