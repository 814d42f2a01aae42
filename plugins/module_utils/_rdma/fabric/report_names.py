"""What a report calls the devices and cables in a result of fabric_info."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from . import model, names
from .model import is_factory, plain

End = Mapping[str, Any]


def cable_key(cable: Mapping[str, Any]) -> frozenset[tuple[str, int]]:
    return frozenset((end["port_guid"], end["port"]) for end in (cable["a"], cable["b"]))


def end_name(end: End, labels: Mapping[str, str], hosts: Mapping[str, str]) -> str:
    return names.end(model.End.from_json(end), labels, hosts.get(end["guid"]))


def labels(fabric: Mapping[str, Any], hosts: Mapping[str, str]) -> dict[str, str]:
    """A name for each device that no other has. `hosts` holds the hosts of adapters, by GUID."""
    ends = [cable[side] for cable in (*fabric["problems"], *fabric["links"]) for side in "ab"]
    kinds = {end["guid"]: end["kind"] for end in ends} | {
        each["guid"]: "switch" for each in fabric["switches"]
    }
    switches, adapters = {}, {}
    for device in (*ends, *fabric["switches"], *fabric["adapters"]):
        guid, description = device["guid"], plain(device["description"]).strip()
        if kinds.get(guid) == "switch":
            switches[guid] = description
        else:
            adapters[guid] = _adapter_name(description, hosts.get(guid)) or f"adapter {guid}"
    uses = Counter(adapters.values())
    unique = {guid: name if uses[name] == 1 else f"{name} {guid}" for guid, name in adapters.items()}
    return names.switches(switches) | unique


def _adapter_name(description: str, host: str | None) -> str:
    if not host or description.partition(" ")[0].partition(".")[0].lower() == host.partition(".")[0].lower():
        return description
    return plain(host if is_factory(description) else f"{host} ({description})")
