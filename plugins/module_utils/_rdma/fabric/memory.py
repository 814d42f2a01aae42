"""What earlier looks at a fabric found: its cables at their best, and its error counters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._errors import Refused
from .model import ADAPTER, SWITCH, End, Link

FORMAT = 1

Counters = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Memory:
    cables: Sequence[Link] = ()
    # The counters above zero, by End.key, and when they were read. None before the first reading.
    counters: Counters = field(default_factory=dict)
    counted_at: int | None = None

    def to_json(self) -> dict[str, Any]:
        """A row of text a cable, since Ansible is slow to carry many small values."""
        devices = {end.guid: end for cable in self.cables for end in cable.ends}
        return {
            "format": FORMAT,
            "devices": {guid: f"{end.kind} {end.description}" for guid, end in devices.items()},
            "cables": [
                f"{a.guid} {a.port} {a.port_guid} {b.guid} {b.port} {b.port_guid} {width} {speed}"
                for a, b, width, speed in self.cables
            ],
            "counters": dict(self.counters),
            "counted_at": self.counted_at,
        }

    @classmethod
    def from_json(cls, given: Mapping[str, Any] | None) -> Memory:
        if not given:
            return cls()
        remedy = "or delete it to start again from the fabric as it is now."
        if isinstance(given.get("format"), int) and given["format"] > FORMAT:
            raise Refused(
                f"The fabric's memory: a newer Weft wrote it (format {given['format']}). Upgrade, {remedy}"
            )
        try:
            if given["format"] != FORMAT:
                raise ValueError
            return cls(
                [_cable(row, given["devices"]) for row in given["cables"]],
                {
                    key: {name: int(count) for name, count in counts.items()}
                    for key, counts in given["counters"].items()
                },
                None if given["counted_at"] is None else int(given["counted_at"]),
            )
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise Refused(
                f"The fabric's memory: it is damaged. Pass it as fabric_info returned it, {remedy}"
            ) from None


def _cable(row: str, devices: Mapping[str, str]) -> Link:
    def end(guid: str, port: str, port_guid: str) -> End:
        kind, _, description = devices[guid].partition(" ")
        if kind not in (SWITCH, ADAPTER):
            raise ValueError
        return End(kind, guid, description, int(port), port_guid)

    words = row.split(" ", 7)
    width, speed = words[6:]
    return Link(end(*words[:3]), end(*words[3:6]), width, speed)


def at_best(links: Sequence[Link], known: Sequence[Link]) -> list[Link]:
    """Each of today's cables with the best width and speed that it ever had."""
    past = {cable.key: cable for cable in known}
    best = []
    for link in links:
        then = past.get(link.key, link)
        width = then.width if then.lanes > link.lanes else link.width
        speed = then.speed if then.generation > link.generation else link.speed
        best.append(
            link if (width, speed) == (link.width, link.speed) else Link(link.a, link.b, width, speed)
        )
    return best


def vanished(links: Sequence[Link], known: Sequence[Link]) -> list[Link]:
    """The known cables that have nothing in either port now."""
    cabled = {end.key for link in links for end in link.ends}
    return [cable for cable in known if cabled.isdisjoint(cable.key)]
