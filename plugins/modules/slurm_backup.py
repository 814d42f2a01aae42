# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_backup
short_description: Internal. Back up what this host holds of a Slurm cluster
version_added: 0.1.0
author: The Weft maintainers
description:
  - Writes and verifies one archive, copies it, and removes the oldest ones.
  - In check mode it only refuses what is sure to fail.
options:
  task:
    description: What to back up, and where to, as planned by M(weft.hpc.plan_backup).
    type: dict
    required: true
  schedule:
    description: A systemd calendar event, which is only checked.
    type: str
  local_folder:
    description: A folder on the control node, to which the action brings a copy.
    type: str
"""

EXAMPLES = r"""
- name: Take a backup
  weft.hpc.slurm_backup:
    task: "{{ lookup('weft.hpc.plan', 'backup').hosts[inventory_hostname].task }}"
"""

RETURN = r"""
path:
  description: The archive on the host.
  returned: changed
  type: str
size:
  description: Its size in bytes.
  returned: changed
  type: int
local_path:
  description: The copy on the control node.
  returned: with O(local_folder)
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._backup import take
from ..module_utils._errors import Refused
from ..module_utils._host.commands import run


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "task": {"type": "dict", "required": True},
            "schedule": {"type": "str"},
            "local_folder": {"type": "str"},
        },
        supports_check_mode=True,
    )
    task, schedule = take.Task(**module.params["task"]), module.params["schedule"]
    try:
        if schedule and not run(["systemd-analyze", "calendar", "--", schedule]).ok:
            raise Refused(
                f"backup_schedule: systemd cannot read {schedule!r}. Try `hourly` or `*-*-* 03:00`."
            )
        if module.check_mode:
            take.check(task, run)
            module.exit_json(changed=False)
        path = take.take(task, run)
    except (Refused, OSError) as error:
        module.fail_json(msg=f"{task.host}: {error}")
    module.exit_json(changed=True, path=str(path), size=path.stat().st_size)


if __name__ == "__main__":
    main()
