# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_verify
short_description: Check that a Slurm cluster works
description:
  - Checks that the daemons answer and the nodes are registered, and can run a real job on the idle ones.
  - Run it as root on a controller. It reports a change only when it resumes a node.
author: The Weft maintainers
attributes:
  check_mode:
    description: Only looks. It runs no job, and reports the nodes that it would resume.
    support: full
  diff_mode:
    description: There is no difference to show.
    support: none
notes:
  - When a drained node registers invalidly, Slurm may replace the admin's reason with its own. From then on
    the node looks drained by Slurm, and O(resume) treats it so.
options:
  nodes:
    description:
      - A Slurm host list of the nodes that must be registered and responding. Others are only reported.
      - So are power-saved, future and cloud nodes, and nodes that an admin drained or set down.
    type: str
    default: ""
  excused:
    description: A host list of the nodes whose invalid registration is a warning and not a failure.
    type: str
    default: ""
  submit_hosts:
    description:
      - A host list of the short host names of the hosts where C(srun) runs. C(slurmctld) looks these up,
        so one that the controller cannot resolve draws a warning.
    type: str
    default: ""
  job:
    description:
      - Run a job named C(weft-verify) on the idle ones among O(nodes). It never waits in the queue.
      - A refusal by the site's policy, or nodes taken in the meantime, is a note and not a failure.
    type: bool
    default: false
  accounting:
    description: Check that C(slurmdbd) answers, knows the cluster and records the job.
    type: bool
    default: false
  resume:
    description:
      - Resume those of O(nodes) that now register validly, if Slurm itself took them out of service for a
        bad registration, for not responding or for an unexpected reboot.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for the nodes, and then the cluster, to register.
    type: int
    default: 60
  config_dir:
    description: The folder that holds C(slurm.conf).
    type: path
    default: /etc/slurm
"""

EXAMPLES = r"""
- name: Run a job on the idle nodes
  weft.hpc.slurm_verify:
    nodes: n[1-3]
    job: true
    accounting: true
"""

RETURN = r"""
summary:
  description: A few lines for the admin.
  type: list
  elements: str
  returned: always
states:
  description: A host list for each state with its flags, as it was before the job.
  type: dict
  returned: always
  sample: {"IDLE": "n[1-2]", "IDLE+DRAIN": "n3"}
job_ids:
  description: The jobs that ran.
  type: list
  elements: int
  returned: always
ran_on:
  description: The nodes that answered from inside a job.
  type: list
  elements: str
  returned: always
resumed:
  description: The nodes that were resumed.
  type: list
  elements: str
  returned: always
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._slurm.hostlist import expand
from ..module_utils._slurm.live import Slurm
from ..module_utils._slurm.trial_job import Clock
from ..module_utils._slurm.verify import Report, Request, verify


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "nodes": {"type": "str", "default": ""},
            "excused": {"type": "str", "default": ""},
            "submit_hosts": {"type": "str", "default": ""},
            "job": {"type": "bool", "default": False},
            "accounting": {"type": "bool", "default": False},
            "resume": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 60},
            "config_dir": {"type": "path", "default": "/etc/slurm"},
        },
        supports_check_mode=True,
    )
    params = module.params
    try:
        slurm = Slurm.configured(run, params["config_dir"])
        request = Request(
            nodes=list(dict.fromkeys(expand(params["nodes"] or ""))),
            excused=frozenset(expand(params["excused"] or "")),
            submit_hosts=expand(params["submit_hosts"] or ""),
            job=params["job"],
            accounting=params["accounting"],
            resume=params["resume"],
            timeout=params["timeout"],
            only_look=module.check_mode,
        )
        report = verify(slurm, request, Clock())
    except Refused as error:
        report = Report(problems=error.problems)
    result = {**asdict(report), "changed": bool(report.resumed)}
    for warning in result.pop("warnings"):
        module.warn(warning)
    if result.pop("problems"):
        module.fail_json(msg=str(Refused(*report.problems)), **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
