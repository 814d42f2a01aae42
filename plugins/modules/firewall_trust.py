# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: firewall_trust
short_description: Let a cluster's hosts through firewalld or ufw
description:
  - Allows all traffic from the given addresses, since C(srun) and MPI use any port, and opens nothing else.
  - Weft's own rules become exactly this set, now and after a reboot. New rules are added before old ones go.
    Other rules stay as they are, and firewalld is not reloaded.
  - In ufw the rules have the comment C(weft) and go first. Where ufw filters outgoing traffic, that is
    allowed to the same addresses.
  - In firewalld they are rich rules of priority -32117, in the default zone and in each zone that has an
    interface or a source. A source stays in the zone that has it.
  - Does nothing when neither firewall is running.
version_added: 0.1.0
author: The Weft maintainers
options:
  sources:
    description: IPv4 and IPv6 addresses and networks. An empty list removes Weft's rules.
    type: list
    elements: str
    required: true
attributes:
  check_mode:
    description: Reports whether the rules would change.
    support: full
  diff_mode:
    description: Shows the trusted networks before and after.
    support: full
notes:
  - Traffic that a firewalld policy, a direct rule or ufw's C(before.rules) drops stays dropped.
"""

EXAMPLES = r"""
- name: Let the cluster's hosts reach each other
  weft.hpc.firewall_trust:
    sources: [192.0.2.10, 198.51.100.0/24, "2001:db8::/64"]
"""

RETURN = r"""
kind:
  description: The running firewall, V(firewalld) or V(ufw), or null when there is none.
  returned: success
  type: str
  sample: ufw
trusted:
  description: The networks that Weft's rules allow, merged and sorted.
  returned: success
  type: list
  elements: str
  sample: [192.0.2.10/32, 198.51.100.0/24]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._host.firewall import trust


def main() -> None:
    module = AnsibleModule(
        argument_spec={"sources": {"type": "list", "elements": "str", "required": True}},
        supports_check_mode=True,
    )
    try:
        outcome = trust(run, module.params["sources"], check=module.check_mode)
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    for warning in outcome.warnings:
        module.warn(warning)
    module.exit_json(
        changed=outcome.changed,
        kind=outcome.kind,
        trusted=list(outcome.trusted),
        diff={"before": outcome.before, "after": outcome.after},
    )


if __name__ == "__main__":
    main()
