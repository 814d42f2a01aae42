"""What the picture of a fabric holds, and in which order: switches by level, adapters by switch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._slurm.hostlist import natural_key
from .report_names import End, cable_key

NO_SWITCH = ""


@dataclass(frozen=True)
class Cable:
    """`near` is the switch's end of a cable that has one."""

    near: End
    far: End
    rate: str
    fault: Mapping[str, Any] | None


@dataclass
class Plan:
    levels: dict[str, int]
    gone: set[str] = field(default_factory=set)
    trunks: list[Cable] = field(default_factory=list)
    drops: dict[str, list[Cable]] = field(default_factory=dict)
    columns: list[list[str]] = field(default_factory=list)


def plan(report: Mapping[str, Any]) -> Plan:
    fabric = report["fabric"]
    levels = {switch["guid"]: switch["level"] or 1 for switch in fabric["switches"]}
    inside = {adapter["guid"] for adapter in fabric["adapters"] if adapter.get("aggregation")}
    found = Plan(levels)
    for cable in _cables(report):
        if cable.far["kind"] == "switch":
            found.trunks.append(cable)
        elif cable.fault or cable.far["guid"] not in inside:
            switch = cable.near["guid"] if cable.near["kind"] == "switch" else NO_SWITCH
            found.drops.setdefault(switch, []).append(cable)
    for cables in found.drops.values():
        cables.sort(key=lambda cable: cable.near["port"])
    _place_gone(found)
    found.columns = _columns(found, report["labels"])
    return found


def _cables(report: Mapping[str, Any]) -> Iterable[Cable]:
    faults = {cable_key(fault): fault for fault in report["faults"] if fault["a"]}
    links = {**faults, **{cable_key(link): link for link in report["fabric"]["links"]}}
    for key, link in links.items():
        near, far = sorted((link["a"], link["b"]), key=lambda end: end["kind"] != "switch")
        rate = " ".join(filter(None, (link.get("width"), link.get("speed"))))
        yield Cable(near, far, rate, faults.get(key))


def _place_gone(found: Plan) -> None:
    """Give a level to the switches that only vanished cables tell of."""
    levels = found.levels
    named = {cable.near["guid"] for cable in found.trunks} | {cable.far["guid"] for cable in found.trunks}
    found.gone = (named | set(found.drops)) - set(levels) - {NO_SWITCH}
    levels.update(dict.fromkeys(found.gone & set(found.drops), 1))
    below: dict[str, list[int]] = defaultdict(list)
    for cable in found.trunks:
        for one, other in ((cable.near, cable.far), (cable.far, cable.near)):
            if one["guid"] not in levels and other["guid"] in levels:
                below[one["guid"]].append(levels[other["guid"]])
    for guid in sorted(found.gone - set(levels)):
        levels[guid] = min(below[guid], default=1) + 1


def _columns(found: Plan, labels: Mapping[str, str]) -> list[list[str]]:
    """From the leaves up. A pod's switches stay together, so that its cables cross no other pod's."""
    pod = {guid: guid for guid in found.levels}

    def root(guid: str) -> str:
        while pod[guid] != guid:
            pod[guid] = pod[pod[guid]]
            guid = pod[guid]
        return guid

    for cable in found.trunks:
        one, other = cable.near["guid"], cable.far["guid"]
        if {found.levels[one], found.levels[other]} == {1, 2}:
            pod[root(one)] = root(other)
    ordered = sorted(found.levels, key=lambda guid: (found.levels[guid], natural_key(labels[guid])))
    first: dict[str, int] = {}
    for guid in ordered:
        first.setdefault(root(guid), len(first))
    columns: dict[int, list[str]] = {1: []}
    for guid in sorted(ordered, key=lambda guid: first[root(guid)]):
        columns.setdefault(found.levels[guid], []).append(guid)
    return [columns[level] for level in sorted(columns)]
