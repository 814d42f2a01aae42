# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_restore
short_description: Internal. Do one step of a restore on this host
version_added: 0.1.0
author: The Weft maintainers
description:
  - The steps are those of C(restore.yml), and each can be done again.
options:
  step:
    description:
      - V(jobs) lists the jobs, and changes nothing. V(receive) keeps and verifies an archive.
      - V(begin) marks the restore as unfinished, and V(finish) removes that mark and the archives.
      - V(stop) stops a daemon. V(database) and V(controller) put the backup in place.
    type: str
    choices: [jobs, receive, begin, stop, database, controller, finish]
    required: true
  path:
    description: The archive to receive, or for V(jobs) the config's folder, if slurmctld is to be asked.
    type: str
  name:
    description: The part that the archive is received for, or the service to stop.
    type: str
  plan:
    description: Set by the action.
    type: dict
"""

EXAMPLES = r"""
- name: Load the database
  weft.hpc.slurm_restore:
    step: database
"""

RETURN = r"""
jobs:
  description: The ids that this host's slurmstepds show, and slurmctld's queue.
  returned: for the step V(jobs)
  type: dict
notes:
  description: Where the things that were replaced are kept.
  returned: for the other steps
  type: list
  elements: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._backup import jobs, restore
from ..module_utils._errors import Refused
from ..module_utils._host.commands import run

STEPS = ["jobs", "receive", "begin", "stop", "database", "controller", "finish"]


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": STEPS, "required": True},
            "path": {"type": "str"},
            "name": {"type": "str"},
            "plan": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    step, path, name, plan = (module.params[key] for key in ("step", "path", "name", "plan"))
    if step == "jobs":
        queue = jobs.queue(path, run) if path else None
        module.exit_json(changed=False, jobs={"steps": jobs.on_this_node(), "queue": queue})
    if module.check_mode:
        module.exit_json(changed=True, notes=[])
    notes = []
    try:
        with restore.alone():
            if step == "receive":
                restore.receive(Path(path), name)
            elif step == "begin":
                restore.begin(plan, run)
            elif step == "stop":
                restore.stop(name, run)
            elif step == "database":
                notes = restore.load_database(plan, run)
            elif step == "controller":
                notes = restore.put_controller(plan)
            else:
                restore.clean_up(plan)
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=True, notes=notes)


if __name__ == "__main__":
    main()
