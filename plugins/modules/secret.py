# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: secret
short_description: Internal. Make a random secret once, and read it ever after
version_added: 0.1.0
author: The Weft maintainers
description:
  - Returns the secret in a file, after making it if there is none. Call it with C(no_log).
  - In check mode a missing secret is not saved.
options:
  path:
    description: The file.
    type: path
    required: true
  kind:
    description:
      - V(key) is 1,024 random bytes, V(password) 48 random hexadecimal digits.
      - V(jwks) is a C(slurm.jwks) with one key, which is that of a C(slurm.key) beside it if there is one.
    type: str
    choices: [key, password, jwks]
    required: true
"""

EXAMPLES = r"""
- name: Keep a key
  weft.hpc.secret: {path: /etc/munge/munge.key, kind: key}
  no_log: true
"""

RETURN = r"""
base64:
  description: The secret.
  returned: success
  type: str
"""

import base64
import secrets
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import files
from ..module_utils._slurm import jwks


def _make(kind: str, path: Path) -> bytes:
    if kind == "jwks":
        single = files.read(path.with_name("slurm.key"))
        return jwks.holding(single.data if single and single.data else secrets.token_bytes(1024))
    return secrets.token_bytes(1024) if kind == "key" else secrets.token_hex(24).encode()


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "kind": {"type": "str", "choices": ["key", "password", "jwks"], "required": True},
        },
        supports_check_mode=True,
    )
    path = Path(module.params["path"])
    found = files.read(path)
    data = found.data if found else b""
    missing = not data
    if missing:
        data = _make(module.params["kind"], path)
        if not module.check_mode:
            if module.params["kind"] == "jwks":
                # Everyone reads the config in this folder.
                files.make_directory(path.parent)
            files.write_private(path, data, 0o400)
    module.exit_json(changed=missing, base64=base64.b64encode(data).decode())


if __name__ == "__main__":
    main()
