"""One look at a fabric: all that fabric_info returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import errors, faults, memory, topology
from .memory import Memory
from .model import Fabric
from .owners import Owners


@dataclass(frozen=True)
class Request:
    hosts: Mapping[str, Any] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    nodes: Sequence[str] | None = None
    previous_topology: str = ""
    past: Memory = field(default_factory=Memory)
    forget: bool = False


def describe(fabric: Fabric, sweep: errors.Sweep | None, request: Request) -> dict[str, Any]:
    owners = Owners(request.hosts, request.aliases, request.nodes or ())
    past = request.past
    known = () if request.forget else past.cables
    best, missing = memory.at_best(fabric.links, known), memory.vanished(fabric.links, known)

    # Nothing is known of a cable between two devices that are both out of reach. If this host's own
    # leaf is cut off, that is nearly every cable, and none of them is at fault.
    seen = {switch.guid for switch in fabric.switches}
    seen.update(guid for each in fabric.adapters for guid in (each.guid, *(port.guid for port in each.ports)))
    gone = [link for link in missing if any(end.guid in seen or end.port_guid in seen for end in link.ends)]

    remembered = replace(past, cables=sorted([*best, *missing]))
    if sweep:
        present, absent = ((key for link in links for key in link.key) for links in (best, missing))
        remembered = Memory(remembered.cables, errors.to_keep(sweep, past, present, absent), sweep.at)

    text, warnings = topology.render(
        fabric, request.hosts, request.aliases, request.nodes, request.previous_topology
    )
    if len(missing) > len(gone):
        warnings.append(
            f"{len(missing) - len(gone)} known cables could not be checked: both ends are out of reach."
        )
    named = replace(
        fabric, adapters=[each._replace(host=owners.of_adapter(each)) for each in fabric.adapters]
    )
    return {
        **named.to_json(),
        "problems": faults.find(fabric, best, gone, errors.judge(sweep, past) if sweep else {}, owners),
        "topology_conf": text,
        "memory": remembered.to_json(),
        "warnings": warnings,
    }
