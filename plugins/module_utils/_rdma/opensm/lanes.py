"""The tables that OpenSM programs into ports, given the keys of opensm.conf."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

# An adapter's port and a switch's cabled port, as OpenSM's keys name them.
KINDS = ("ca", "swe")
# What each value of max_op_vls allows.
OPERATIONAL = {"1": 1, "2": 2, "3": 4, "4": 8, "5": 15}

_DEFAULTS = {
    "sl2vl": ",".join(str(lane) for lane in (*range(15), 7)),
    "vlarb_high": ",".join(f"{lane}:{0 if lane else 4}" for lane in range(15)),
    "vlarb_low": ",".join(f"{lane}:{4 if lane else 0}" for lane in range(15)),
}


@dataclass(frozen=True)
class Lanes:
    sl2vl: list[int]
    low: list[list[int]]
    high: list[list[int]]

    @classmethod
    def of(cls, settings: Mapping[str, str], kind: str) -> Lanes:
        def text(name: str) -> str:
            return settings.get(f"qos_{kind}_{name}") or settings.get(f"qos_{name}") or _DEFAULTS[name]

        def table(name: str) -> list[list[int]]:
            return [[int(number) for number in entry.split(":")] for entry in text(name).split(",")]

        return cls([int(lane) for lane in text("sl2vl").split(",")], table("vlarb_low"), table("vlarb_high"))


def blocked(settings: Mapping[str, str]) -> set[int]:
    """The service levels that are dropped (lane 15), or whose lane has no weight in either table."""
    if settings.get("qos") != "TRUE":
        return set()
    found = set()
    for kind in KINDS:
        lanes = Lanes.of(settings, kind)
        served = {lane for lane, weight in lanes.low + lanes.high if weight}
        found |= {level for level, lane in enumerate(lanes.sl2vl) if lane not in served}
    return found


def engines_with_lanes(settings: Mapping[str, str]) -> list[str]:
    """The routing engines in use that pick service levels themselves, to avoid deadlocks."""
    names = settings.get("routing_engine", "").split(",")
    return [name for name in names if name in ("lash", "dfsssp", "nue", "torus-2QoS")]
