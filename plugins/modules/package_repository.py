# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: package_repository
short_description: Internal. Gather packages into a signed repository, or unpack one
version_added: 0.1.0
author: The Weft maintainers
description:
  - Keeps repositories under C(/var/lib/weft/repository). Each appears whole and never changes.
  - In check mode, gathering still downloads to a scratch folder, to learn whether anything would change.
options:
  state:
    description:
      - V(gathered) downloads packages with all that they depend on, signs them as one repository, and
        writes it as a tar.
      - V(unpacked) makes such a tar a repository of this host, and removes the tar. It needs no network.
    type: str
    choices: [gathered, unpacked]
    required: true
  format:
    description: The kind of package to gather.
    type: str
    choices: [deb, rpm]
  packages:
    description: The names of the packages to gather.
    type: list
    elements: str
  build:
    description:
      - A repository of this host. All its packages are taken too, and win over the distribution's.
      - Dependencies are gathered only for those that O(packages) names or needs.
    type: str
  details:
    description: What to record in the gathered repository, beside each package's version.
    type: dict
    default: {}
  enablerepo:
    description: Patterns of dnf repositories to enable while gathering.
    type: list
    elements: str
    default: []
  name:
    description: The repository to unpack.
    type: str
  path:
    description: The tar to unpack.
    type: path
  sha256:
    description: The checksum of the tar to unpack.
    type: str
"""

EXAMPLES = r"""
- name: Gather munge and all that it needs
  weft.hpc.package_repository: {state: gathered, format: deb, packages: [munge]}
  register: gathered

- name: Unpack it on the host that it was copied to
  weft.hpc.package_repository:
    state: unpacked
    name: "{{ gathered.name }}"
    path: /var/tmp/packages.tar
    sha256: "{{ gathered.sha256 }}"
"""

RETURN = r"""
name:
  description: The repository. Null in check mode, if it is not there yet.
  returned: when gathered
  type: str
path:
  description: Its tar, on this host. Null when RV(name) is.
  returned: when gathered
  type: str
sha256:
  description: The checksum of the tar. Null when RV(name) is.
  returned: when gathered
  type: str
"""

from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._host.commands import run
from ..module_utils._packages import closure


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["gathered", "unpacked"], "required": True},
            "format": {"type": "str", "choices": ["deb", "rpm"]},
            "packages": {"type": "list", "elements": "str"},
            "build": {"type": "str"},
            "details": {"type": "dict", "default": {}},
            "enablerepo": {"type": "list", "elements": "str", "default": []},
            "name": {"type": "str"},
            "path": {"type": "path"},
            "sha256": {"type": "str"},
        },
        required_if=[
            ("state", "gathered", ("format", "packages")),
            ("state", "unpacked", ("name", "path", "sha256")),
        ],
        supports_check_mode=True,
    )
    given, dry_run = module.params, module.check_mode
    try:
        if given["state"] == "unpacked":
            changed = closure.unpack(given["name"], Path(given["path"]), given["sha256"], dry_run=dry_run)
            module.exit_json(changed=changed)
        request = closure.Request(
            given["format"], given["packages"], given["build"], given["details"], given["enablerepo"]
        )
        module.exit_json(**asdict(closure.gather(request, run, dry_run=dry_run)))
    except Refused as refusal:
        module.fail_json(msg=str(refusal))


if __name__ == "__main__":
    main()
