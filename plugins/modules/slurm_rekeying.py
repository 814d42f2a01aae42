# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_rekeying
short_description: Internal. Hold the scheduler and the nodes while the key changes
version_added: 0.1.0
author: The Weft maintainers
description:
  - Runs on the first controller.
options:
  step:
    description:
      - V(look) reports the partitions, and the jobs on all other nodes than O(nodes).
      - V(begin) writes the mark, pauses the partitions and drains the other nodes.
      - V(finish) drains the other nodes, does V(rejoin), puts the partitions back and removes the mark.
      - V(rejoin) resumes those of O(nodes) that were drained for missing a key.
    type: str
    choices: [look, begin, finish, rejoin]
    required: true
  nodes:
    description: The host list of the nodes that have the key, or are about to get it.
    type: str
    default: ""
  mark:
    description: The C(path) and C(content) of the file that marks the rotation as unfinished.
    type: dict
  pause:
    description: Whether V(begin) pauses the partitions.
    type: bool
    default: false
  spent:
    description: A file that V(finish) removes.
    type: path
  config_dir:
    description: The folder of C(slurm.conf).
    type: path
    default: /etc/slurm
"""

EXAMPLES = r"""
- name: Resume the nodes that have the key now
  weft.hpc.slurm_rekeying: {step: rejoin, nodes: "n[1-4]"}
"""

RETURN = r"""
partitions:
  description: Each partition's state.
  returned: for V(look)
  type: dict
absent:
  description: The job ids on each of the other nodes.
  returned: for V(look)
  type: dict
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm import rekeying
from ..module_utils._slurm.hostlist import expand
from ..module_utils._slurm.live import NoAnswer, Slurm


def _take(params: dict[str, Any], *, check: bool) -> dict[str, Any]:
    slurm = Slurm(run, f"{params['config_dir']}/slurm.conf", 60)
    nodes = set(expand(params["nodes"]) if params["nodes"] else ())
    if params["step"] == "look":
        return rekeying.look(slurm, nodes)
    if params["step"] == "rejoin":
        try:
            return {"changed": bool(rekeying.rejoin(slurm, nodes, only_look=check))}
        except NoAnswer as error:
            # Verifying comes next, and has more to say about a slurmctld that does not answer.
            return {"msg": f"No node was resumed: {error}"}
    mark = Path(params["mark"]["path"])
    if check:
        return {"changed": True}
    if params["step"] == "begin":
        rekeying.begin(slurm, mark, params["mark"]["content"], nodes, pause=params["pause"])
        return {"changed": True}
    begun = mark.exists()
    if begun:
        rekeying.drain_absent(slurm, nodes)
    resumed = rekeying.rejoin(slurm, nodes)
    # Before the mark: a key that outlived its rotation would be taken for the next one's.
    Path(params["spent"]).unlink(missing_ok=True)
    rekeying.finish(slurm, mark)
    return {"changed": begun or bool(resumed)}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["look", "begin", "finish", "rejoin"], "required": True},
            "nodes": {"type": "str", "default": ""},
            "mark": {"type": "dict"},
            "pause": {"type": "bool", "default": False},
            "spent": {"type": "path"},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
        },
        required_if=[("step", "begin", ["mark"]), ("step", "finish", ["mark", "spent"])],
        supports_check_mode=True,
    )
    try:
        result = _take(module.params, check=module.check_mode)
    except (Refused, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
