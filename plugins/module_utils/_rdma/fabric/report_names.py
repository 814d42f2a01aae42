"""What a report calls a switch, an adapter and the end of a cable."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from .model import is_factory, switch_name

End = Mapping[str, Any]


def plain(value: object) -> str:
    """On one line, and without what would steer a terminal."""
    text = str(value)
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def natural(name: str) -> list[str]:
    """A sort key that puts n2 before n10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split("([0-9]+)", name)]


def cable_key(cable: Mapping[str, Any]) -> frozenset[tuple[str, int]]:
    return frozenset((end["port_guid"], end["port"]) for end in (cable["a"], cable["b"]))


def end_name(end: End, labels: Mapping[str, str]) -> str:
    return f"{labels[end['guid']]} port {end['port']}"


def labels(fabric: Mapping[str, Any], hosts: Mapping[str, str]) -> dict[str, str]:
    """A name for each device that no other has. `hosts` holds the hosts of adapters, by GUID."""
    ends = [cable[side] for cable in (*fabric["problems"], *fabric["links"]) for side in "ab"]
    kinds = {end["guid"]: end["kind"] for end in ends} | {
        each["guid"]: "switch" for each in fabric["switches"]
    }
    names = {}
    for device in (*ends, *fabric["switches"], *fabric["adapters"]):
        guid, description = device["guid"], plain(device["description"]).strip()
        if kinds.get(guid) == "switch":
            names[guid] = switch_name(description) or f"switch {guid}"
        else:
            names[guid] = _adapter_name(description, hosts.get(guid)) or f"adapter {guid}"
    uses = Counter(names.values())
    return {guid: name if uses[name] == 1 else f"{name} {guid}" for guid, name in names.items()}


def _adapter_name(description: str, host: str | None) -> str:
    if not host or description.partition(" ")[0].partition(".")[0].lower() == host.partition(".")[0].lower():
        return description
    return plain(host if is_factory(description) else f"{host} ({description})")
