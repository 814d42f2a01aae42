# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_drain
short_description: Drain Slurm nodes, each with its reason
version_added: 0.1.0
author: The Weft maintainers
description:
  - A drained node finishes its running jobs and takes no new ones. Run this as root on a controller.
  - A node that is already drained, failing or down is left as it is, with its reason. See O(keep_out).
  - So is a node that is powering up for a job, because Slurm would requeue that job.
attributes:
  check_mode:
    description: Asks Slurm, and reports the nodes that it would drain.
    support: full
  diff_mode:
    description: Shows each newly drained node with its reason.
    support: full
options:
  reasons:
    description: For each node's name, why it is drained, in up to 500 characters. Line breaks become spaces.
    type: dict
    required: true
  ignore_unknown:
    description: Warn of a name that Slurm does not know. Otherwise it is refused, and no node is drained.
    type: bool
    default: false
  keep_out:
    description:
      - Also drain the nodes that are out of service now, but would return by themselves.
      - A reason from C(weft-health), from C(reboot.yml) or for not responding is replaced. A node that
        someone set down is drained under the reason that it has.
    type: bool
    default: false
  config_dir:
    description: The folder of C(slurm.conf).
    type: path
    default: /etc/slurm
"""

EXAMPLES = r"""
- name: Drain two nodes for repairs
  weft.hpc.slurm_drain:
    reasons:
      n17: replace the cable at leaf3 port 17
      n20: replace DIMM A2
"""

RETURN = r"""
drained:
  description: The nodes that this call drained, with their reasons.
  returned: always
  type: dict
left:
  description: The nodes that were left as they are, with the reasons that they have.
  returned: always
  type: dict
"""


from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm.drain import Outcome, drain
from ..module_utils._slurm.live import Slurm


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "reasons": {"type": "dict", "required": True},
            "ignore_unknown": {"type": "bool", "default": False},
            "keep_out": {"type": "bool", "default": False},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
        },
        supports_check_mode=True,
    )
    params = module.params
    try:
        slurm = Slurm.configured(run, params["config_dir"])
        outcome = drain(
            slurm,
            params["reasons"] or {},
            only_look=module.check_mode,
            ignore_unknown=params["ignore_unknown"],
            keep_out=params["keep_out"],
        )
    except Refused as error:
        outcome = Outcome(problems=error.problems)
    for warning in outcome.warnings:
        module.warn(warning)
    result = {
        "changed": bool(outcome.drained),
        "drained": outcome.drained,
        "left": outcome.left,
        "diff": {
            "before": "".join(f"{name}: in service\n" for name in outcome.drained),
            "after": "".join(f"{name}: drained ({reason})\n" for name, reason in outcome.drained.items()),
        },
    }
    if outcome.problems:
        module.fail_json(msg=str(Refused(*outcome.problems)), **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
