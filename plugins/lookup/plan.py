# GNU General Public License v3.0 or later (see LICENSE)
from __future__ import annotations

DOCUMENTATION = r"""
name: plan
short_description: Internal. Read a part of this run's plan
version_added: 0.1.0
author: The Weft maintainers
description:
  - Gives the roles what C(site.yml) has planned.
  - V(host) and V(builder) are the current host's parts, and V(error) what failed on it.
options:
  _terms:
    description: The part.
    required: true
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Show the packages that this host lacks
  ansible.builtin.debug:
    msg: "{{ lookup('weft.hpc.plan', 'host').packages }}"
"""

RETURN = r"""
_raw:
  description: That part.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils import store

MISSING = object()


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        (part,) = terms
        if part in ("host", "builder", "error"):
            value = store.get(part, variables["inventory_hostname"], MISSING)
        else:
            value = store.get("shared", part, MISSING)
        if value is MISSING:
            raise AnsibleLookupError("Weft's roles work from a plan: run them through weft.hpc.site.")
        return [value]
