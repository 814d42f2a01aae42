"""What messages and reports call a switch and the end of a cable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from .model import SWITCH, End, plain, switch_name
from .owners import described_host


def switches(descriptions: Mapping[str, str]) -> dict[str, str]:
    """A name for each switch that no other has, by GUID."""
    given = {guid: switch_name(description) for guid, description in descriptions.items()}
    uses = Counter(given.values())
    return {
        guid: name if name and uses[name] == 1 else f"{name or 'switch'} {guid}"
        for guid, name in given.items()
    }


def end(at: End, switch_names: Mapping[str, str], host: str | None) -> str:
    """The port to visit: leaf3 port 17, or n17 mlx5_0/1."""
    if at.kind == SWITCH:
        return f"{switch_names[at.guid]} port {at.port}"
    if host is None:
        return plain(f"adapter {at.port_guid} ({at.description or 'no description'}) port {at.port}")
    device = at.description.partition(" ")[2].strip() if described_host(at.description) else ""
    return plain(f"{host} {device}/{at.port}" if device else f"{host} port {at.port}")
