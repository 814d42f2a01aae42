"""An InfiniBand fabric as plain values: switches, adapters and the cables between them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SWITCH, ADAPTER = "switch", "adapter"

# Gb/s a lane as the kernel prints them, slowest first. FDR10 beats QDR by its encoding alone.
SPEEDS = {
    "SDR": 2.5,
    "DDR": 5,
    "QDR": 10,
    "FDR10": 10,
    "FDR": 14,
    "EDR": 25,
    "HDR": 50,
    "NDR": 100,
    "XDR": 200,
}
GENERATIONS = ["unknown", *SPEEDS]

_MANAGED = re.compile(r"MF\d+;([^:]+):[^/]*(?:/([LS]\d+))?(?:/U(\d+))?")
# Makers as whole words and products as they are spelt, since bluefield3 and mellanox-leaf1 are given names.
_FACTORY = re.compile(
    r"(?i:(?<!\S)(?:mellanox|technologies|qlogic)(?!\S))|ConnectX|BlueField|Infini[Ss]cale|^MT\d{4,5} "
)


def plain(value: object) -> str:
    """On one line, and without what would steer a terminal."""
    text = str(value)
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def is_factory(description: str) -> bool:
    """Whether a description says what a device is, rather than which one."""
    return not description or bool(_FACTORY.search(description))


def switch_name(description: str) -> str:
    """The name that a switch was given: ib5 for MF0;ib5:SX6036/U1. Empty if it has none."""
    managed = _MANAGED.fullmatch(description)
    if managed:
        name, board, chip = managed.groups()
        return "/".join(filter(None, (name, board, f"U{chip}" if chip not in (None, "1") else "")))
    return "" if is_factory(description) else description


class End(NamedTuple):
    """One end of a cable. All ports of a switch share one port GUID."""

    kind: str
    guid: str
    description: str
    port: int
    port_guid: str

    @property
    def key(self) -> str:
        """Names the port in both layouts, though only one of them shows an adapter's node GUID."""
        return f"{self.port_guid}/{self.port}"

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> End:
        return cls(*(given[name] for name in cls._fields))


class Link(NamedTuple):
    """A cable. If one end is an adapter, that is `a`. Lanes and generation are 0 when unknown."""

    a: End
    b: End
    width: str
    speed: str

    @property
    def ends(self) -> tuple[End, End]:
        return self.a, self.b

    @property
    def key(self) -> tuple[str, str]:
        return self.a.key, self.b.key

    @property
    def lanes(self) -> int:
        return int(self.width[:-1]) if self.width[:-1].isdecimal() else 0

    @property
    def generation(self) -> int:
        return GENERATIONS.index(self.speed) if self.speed in SPEEDS else 0

    @property
    def rate_gbps(self) -> float | None:
        rate = self.lanes * SPEEDS.get(self.speed, 0)
        return (int(rate) if rate == int(rate) else rate) or None

    def at_worst(self, other: Link) -> Link:
        """With the lower of the known widths and speeds."""
        width = min(self, other, key=lambda link: (not link.lanes, link.lanes)).width
        speed = min(self, other, key=lambda link: (not link.generation, link.generation)).speed
        return self._replace(width=width, speed=speed)

    def to_json(self) -> dict[str, Any]:
        return {
            "a": self.a.to_json(),
            "b": self.b.to_json(),
            "width": self.width,
            "speed": self.speed,
            "rate_gbps": self.rate_gbps,
        }

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Link:
        return cls(End.from_json(given["a"]), End.from_json(given["b"]), given["width"], given["speed"])


class Switch(NamedTuple):
    guid: str
    description: str
    lid: int
    ports: int
    level: int = 1


class AdapterPort(NamedTuple):
    port: int
    guid: str
    lid: int


class Adapter(NamedTuple):
    guid: str
    description: str
    ports: tuple[AdapterPort, ...]
    host: str | None = None

    @property
    def aggregation(self) -> bool:
        return is_aggregation(self.description)


def is_aggregation(description: str) -> bool:
    """Whether this is a switch's own SHARP engine, which shows as an adapter."""
    return "aggregation node" in description.lower()


@dataclass(frozen=True)
class Fabric:
    switches: Sequence[Switch] = ()
    adapters: Sequence[Adapter] = ()
    links: Sequence[Link] = ()
    # The chip of each device by GUID, where the layout tells it. It serves judging, and is not in the JSON.
    models: Mapping[str, str] = field(default_factory=dict, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "switches": [switch._asdict() for switch in self.switches],
            "adapters": [
                {
                    "guid": adapter.guid,
                    "description": adapter.description,
                    "host": adapter.host,
                    "aggregation": adapter.aggregation,
                    "ports": [port._asdict() for port in adapter.ports],
                }
                for adapter in self.adapters
            ],
            "links": [link.to_json() for link in self.links],
        }

    @classmethod
    def from_json(cls, result: Mapping[str, Any]) -> Fabric:
        """The fabric in a result of fabric_info."""
        return cls(
            [Switch(*(each[name] for name in Switch._fields)) for each in result["switches"]],
            [
                Adapter(
                    each["guid"],
                    each["description"],
                    tuple(AdapterPort(port["port"], port["guid"], port["lid"]) for port in each["ports"]),
                    each["host"],
                )
                for each in result["adapters"]
            ],
            [Link.from_json(each) for each in result["links"]],
        )


def neighbours(links: Iterable[Link]) -> dict[str, set[str]]:
    """The switches that each switch is cabled to."""
    found: dict[str, set[str]] = {}
    for link in links:
        if link.a.kind == SWITCH:
            found.setdefault(link.a.guid, set()).add(link.b.guid)
            found.setdefault(link.b.guid, set()).add(link.a.guid)
    return found


def levels(leaves: Iterable[str], cabled: Mapping[str, set[str]]) -> dict[str, int]:
    """1 for the leaves, and one more for each hop away from them."""
    found = dict.fromkeys(leaves, 1)
    queue = list(found)
    for switch in queue:
        for other in cabled.get(switch, ()):
            if other not in found:
                found[other] = found[switch] + 1
                queue.append(other)
    return found


def switch_levels(links: Sequence[Link]) -> dict[str, int]:
    cabled = neighbours(links)
    load = Counter(
        link.b.guid
        for link in links
        if (link.a.kind, link.b.kind) == (ADAPTER, SWITCH) and not is_aggregation(link.a.description)
    )

    def is_spine(guid: str) -> bool:
        # A management host or two on a spine do not make it a leaf.
        below = [load[other] for other in cabled.get(guid, ()) if load[other]]
        return len(below) > 1 and min(below) > 2 * load[guid]

    return levels((guid for guid in load if not is_spine(guid)), cabled)
