"""Collecting Weft's variables from an Ansible inventory, in one pass over its hosts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ..module_utils._cluster import variables
from ..module_utils._errors import Refused, refuse_if

ROLES = Path(__file__).resolve().parents[2] / "roles"


def specs() -> dict[str, dict[str, Any]]:
    """Every public variable, as the roles' argument specs declare it."""
    found: dict[str, dict[str, Any]] = {}
    for path in sorted(ROLES.glob("*/meta/argument_specs.yml")):
        found.update(yaml.safe_load(path.read_text())["argument_specs"]["main"].get("options") or {})
    return found


@dataclass
class Collected:
    settings: dict[str, Any] = field(default_factory=dict)
    own: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def collect(
    task_vars: Mapping[str, Any], members: Iterable[str], template: Callable[[Any], Any]
) -> Collected:
    """Read the variables of `members`, and of any other host that has `slurm_roles`."""
    known, hostvars = specs(), task_vars["hostvars"]
    shared = set(known) - set(variables.PER_HOST)
    found = Collected()
    problems: list[str] = []
    first: dict[str, tuple[str, Any]] = {}
    differing: dict[str, str] = {}
    names = set(task_vars)

    def read(place: str, name: str, fetch: Callable[[], Any]) -> Any:
        try:
            return variables.read(name, fetch(), known.get(name, {}))
        except Refused as error:
            problems.extend(place + problem for problem in error.problems)
        except AnsibleError as error:
            problems.append(f"{place}{name}: {error.message}")
        return None

    def of_host(host: str, name: str) -> Callable[[], Any]:
        return lambda: template(hostvars[host][name])

    listed = dict.fromkeys(members)
    for host in {**listed, **dict.fromkeys(task_vars["groups"]["all"])}:
        raw = hostvars.raw_get(host)
        if host not in listed and "slurm_roles" not in raw:
            continue
        names.update(raw)
        own = [name for name in (*variables.PER_HOST, "ansible_host") if name in raw]
        found.own[host] = {name: read(f"{host}: ", name, of_host(host, name)) for name in own}
        for name in shared.intersection(raw):
            source, value = first.setdefault(name, (host, raw[name]))
            if value is not raw[name] and value != raw[name]:
                differing.setdefault(name, f"{source} and {host}")

    inherited = hostvars.raw_get(task_vars["inventory_hostname"])
    for name in sorted(shared):
        # A variable of the play, as with `import_playbook` and `vars`, is in no host's variables.
        if name in task_vars and (name not in inherited or task_vars[name] != inherited[name]):
            found.settings[name] = read("", name, lambda name=name: template(task_vars[name]))  # type: ignore[misc]
        elif name in differing:
            remedy = "It describes the whole cluster: set it once, as in group_vars/all.yml."
            problems.append(f"{name}: differs between {differing[name]}. {remedy}")
        else:
            found.settings[name] = read(
                "", name, of_host(first[name][0], name) if name in first else lambda: None
            )
    refuse_if(problems)
    found.warnings = variables.misspelt(names, known)
    return found
