"""What the controllers keep: each host's last accepted facts, and the last config that every node took."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._errors import Refused

FORMAT = 1
# Memory moves a little with each kernel. This is less than the margin that RealMemory leaves.
MEMORY_NOISE = 0.02
_OF_A_HOST = {"hostname", "addresses", "firewall", "cgroups", "hardware"}
_OF_A_PORT = {"device", "port", "link_layer", "state", "guid"}


def load(text: str | None, place: str, key: str) -> dict[str, Any] | None:
    """A stored record, which must hold a mapping under `key`."""
    if text is None:
        return None
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise Refused(f"{place} has format {data['format']}, from a newer Weft. Use that release.")
    if not isinstance(data, dict) or data.get("format") != FORMAT or not _is_whole(data, key):
        raise Refused(f"{place} is damaged. Restore it, or move it away and run while every node is up.")
    return data


def _is_whole(data: Mapping[str, Any], key: str) -> bool:
    found = data.get(key)
    if not isinstance(found, dict):
        return False
    if key == "files":
        return "configless" in data and isinstance(found.get("slurm.conf"), str)
    ports = data.get("ports", {})
    if not isinstance(ports, dict) or not all(isinstance(own, list) for own in ports.values()):
        return False
    needs = [(port, _OF_A_PORT) for own in ports.values() for port in own]
    needs += [(record, _OF_A_HOST) for record in found.values()]
    return all(isinstance(record, dict) and set(record) >= keys for record, keys in needs)


def dump(**parts: Any) -> str:
    return json.dumps({"format": FORMAT, **parts}, indent=1, sort_keys=True) + "\n"


@dataclass(frozen=True)
class Merged:
    hardware: dict[str, Any]
    # What was lost, by part of the hardware.
    drift: dict[str, str] = field(default_factory=dict)


def merge(old: Mapping[str, Any] | None, seen: Mapping[str, Any], accept_losses: bool) -> Merged:
    """Take what a node has gained. What it has lost is drift, and stays on record until it is accepted."""
    hardware = {part: seen[part] for part in ("cpu", "memory_mib", "gpus")}
    if old is None:
        return Merged(hardware)
    before, now = old["memory_mib"] or 0, seen["memory_mib"] or 0
    if abs(now - before) <= MEMORY_NOISE * before:
        hardware["memory_mib"], now = old["memory_mib"], before
    counts = {
        "cpu": (old["cpu"]["cpus"], seen["cpu"]["cpus"], "CPUs"),
        "memory_mib": (before, now, "MiB of memory"),
        "gpus": (_working(old), _working(seen), "working GPUs"),
    }
    drift = {
        part: f"{has} {unit} instead of {had}"
        for part, (had, has, unit) in counts.items()
        if has < had and not accept_losses
    }
    return Merged({**hardware, **{part: old[part] for part in drift}}, drift)


def _working(hardware: Mapping[str, Any]) -> int:
    return sum(gpu["file"] is not None for gpu in hardware["gpus"])
