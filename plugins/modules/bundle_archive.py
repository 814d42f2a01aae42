# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: bundle_archive
short_description: Internal. Write the offline bundle on the control node
version_added: 0.1.0
author: The Weft maintainers
description:
  - Writes one tar of a manifest, each platform's repository and the collection. The same content gives
    the same bytes.
  - Its checksum goes beside it, with C(.sha256) added to the name, for C(sha256sum --check).
options:
  path:
    description: The bundle.
    type: path
    required: true
  collection:
    description: The collection's folder, in a clone or installed.
    type: path
    required: true
  repositories:
    description: For each platform's label, the path of a tar from M(weft.hpc.package_repository).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Write the bundle
  weft.hpc.bundle_archive:
    path: weft-bundle.tar
    collection: "{{ playbook_dir | dirname }}"
    repositories: {debian13-x86_64: /var/tmp/packages.tar}
  delegate_to: localhost
"""

RETURN = r"""
sha256:
  description: The checksum of the bundle.
  returned: success
  type: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import Refused
from ..module_utils._packages import bundle


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "collection": {"type": "path", "required": True},
            "repositories": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    given = module.params
    tars = {label: Path(str(path)).expanduser() for label, path in given["repositories"].items()}
    try:
        changed, sha256 = bundle.write_summed(
            Path(given["path"]), Path(given["collection"]), tars, dry_run=module.check_mode
        )
    except Refused as refusal:
        module.fail_json(msg=str(refusal))
    module.exit_json(changed=changed, sha256=sha256)


if __name__ == "__main__":
    main()
