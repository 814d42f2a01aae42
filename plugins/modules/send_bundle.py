# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
module: send_bundle
short_description: Internal. Publish a bundle's repository on a builder
version_added: 0.1.0
author: The Weft maintainers
description:
  - Checks the whole bundle on the control node first.
options:
  path: {description: The bundle., type: str, required: true}
  label: {description: The builder's system and architecture., type: str, required: true}
  name: {description: The repository's name., type: str, required: true}
  sha256: {description: The repository's checksum., type: str, required: true}
"""

EXAMPLES = r"""
- name: Publish a bundle's repository on a builder
  weft.hpc.send_bundle: {path: weft-bundle.tar, label: debian-13-x86_64, name: bundle-1f, sha256: 1f0c}
"""
