"""InfiniBand partitions in human units, and partitions.conf."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from . import members
from .classes import TrafficClass, by_name
from .members import EVERYONE, Members
from .values import BadValue, Findings, integer, one_of, shown, truth

VARIABLE = "rdma_partitions"
DEFAULT_PKEY = 0x7FFF
FULL = 0x8000
MTU_CODES = {"256": 1, "512": 2, "1024": 3, "2048": 4, "4096": 5}
RATE_CODES = {
    **{"2.5": 2, "5": 5, "10": 3, "14": 11, "20": 6, "25": 15, "28": 19, "30": 4, "40": 7, "50": 20},
    **{"56": 12, "60": 8, "80": 9, "100": 16, "112": 13, "120": 10, "168": 14, "200": 17, "300": 18},
    **{"400": 21, "600": 22},
}
DEFAULT_MTU, DEFAULT_RATE = MTU_CODES["2048"], RATE_CODES["10"]
_FIELDS = ("pkey", "members", "limited_members", "ipoib", "mtu", "rate_gbps", "traffic_class")


@dataclass(frozen=True)
class Partition:
    name: str
    pkey: int
    full: Members = EVERYONE
    limited: Members = EVERYONE
    ipoib: bool = True
    mtu_code: int = DEFAULT_MTU
    rate_code: int = DEFAULT_RATE
    traffic_class: TrafficClass | None = None

    @property
    def service_level(self) -> int:
        return self.traffic_class.service_level if self.traffic_class else 0

    def key_of(self, guid: str | None) -> int | None:
        """The entry in a port's table, with the membership bit. None stands for any port not named."""
        if self.full.has(guid):
            return self.pkey | FULL
        return self.pkey if self.limited.has(guid) else None

    def joins(self, one: str | None, other: str | None) -> bool:
        """Two limited members cannot talk to each other."""
        a, b = self.key_of(one), self.key_of(other)
        return a is not None and b is not None and bool((a | b) & FULL)


def read_pkey(value: object) -> int:
    number = integer(value)
    if number is None or not 0 < number <= 0xFFFF or number == FULL:
        raise BadValue(f"got {shown(value)}. Write a key from 0x0001 to 0x7fff.")
    return number & ~FULL


def collect(
    value: object, classes: Sequence[TrafficClass], guids: Mapping[str, Sequence[str]], findings: Findings
) -> list[Partition]:
    """The default partition, then the others. One whose key is bad has key 0."""
    found: list[Partition] = []
    owners: dict[int, str] = {}
    for name, entry in findings.named(VARIABLE, value, _FIELDS, 1024):
        one = _one(name, entry, classes, guids, findings)
        if one.pkey and owners.setdefault(one.pkey, name) != name:
            findings.problems.append(
                f"{VARIABLE}.{name}: {owners[one.pkey]} has pkey {one.pkey:#06x} too (the top bit does not "
                "count). Give each its own."
            )
        found.append(one)
    default = next((one for one in found if one.pkey == DEFAULT_PKEY), Partition("Default", DEFAULT_PKEY))
    # OpenSM makes every port a limited member, and the master a full one. A standby may be the next master.
    managers = members.of("subnet_managers", guids)
    full = EVERYONE if default.full.everyone else Members(default.full.guids | managers)
    return [replace(default, full=full, limited=EVERYONE), *(one for one in found if one is not default)]


def _one(
    name: str,
    entry: dict[str, object],
    classes: Sequence[TrafficClass],
    guids: Mapping[str, Sequence[str]],
    findings: Findings,
) -> Partition:
    place = f"{VARIABLE}.{name}"
    is_default = name.lower() == "default"
    pkey = findings.take(f"{place}.pkey", entry.get("pkey"), read_pkey, DEFAULT_PKEY if is_default else 0)
    if is_default and pkey != DEFAULT_PKEY:
        findings.problems.append(f"{place}.pkey: the default partition has 0x7fff. Choose another name.")
    elif not is_default and "pkey" not in entry:
        findings.problems.append(f"{place}: has no pkey. Give it one from 0x0001 to 0x7ffe.")
    full = members.collect(f"{place}.members", entry.get("members"), guids, findings)
    limited = members.collect(f"{place}.limited_members", entry.get("limited_members"), guids, findings)
    if "members" not in entry and "limited_members" not in entry:
        full = EVERYONE
        if pkey != DEFAULT_PKEY:
            findings.problems.append(f"{place}: has no members. List hosts, groups or port GUIDs, or all.")
    elif not full:
        findings.warnings.append(
            f"{place}: has no full member, so no hosts can talk in it. Add one to members."
        )
    ipoib = findings.take(f"{place}.ipoib", entry.get("ipoib"), truth, True)
    if not ipoib and ("mtu" in entry or "rate_gbps" in entry):
        findings.problems.append(
            f"{place}: mtu and rate_gbps apply only to IPoIB. Remove them, or set ipoib."
        )
    return Partition(
        name,
        pkey,
        full,
        limited,
        ipoib,
        findings.take(f"{place}.mtu", entry.get("mtu"), _mtu, DEFAULT_MTU),
        findings.take(
            f"{place}.rate_gbps", entry.get("rate_gbps"), one_of(RATE_CODES, "g|gbps|gb/s"), DEFAULT_RATE
        ),
        findings.take(f"{place}.traffic_class", entry.get("traffic_class"), by_name(classes), None),
    )


def _mtu(value: object) -> int:
    text = value.strip().lower() if isinstance(value, str) else ""
    return one_of(MTU_CODES)({"1k": 1024, "2k": 2048, "4k": 4096}.get(text, value))


def lines(partitions: Sequence[Partition]) -> list[str]:
    found = []
    for one in partitions:
        # The last mention of a port wins, so full members come last.
        ports = [] if one.full.everyone else _ports(one.limited, "limited", one.full.guids)
        ports += _ports(one.full, "full", frozenset())
        flags = [f"{one.name}={one.pkey:#06x}"]
        if one.ipoib:
            flags += ["ipoib", f"mtu={one.mtu_code}", f"rate={one.rate_code}"]
        if one.service_level:
            flags.append(f"sl={one.service_level}")
        if one.pkey == DEFAULT_PKEY and not one.full.everyone:
            ports.append("SELF=full")
        if ports:
            # One port a line: OpenSM cuts lines at 4,094 bytes.
            found += [
                "",
                f"{', '.join(flags)} :",
                *(f"    {port}," for port in ports[:-1]),
                f"    {ports[-1]};",
            ]
    return found


def _ports(which: Members, membership: str, but: frozenset[str]) -> list[str]:
    return [f"{name}={membership}" for name in (["ALL"] if which.everyone else sorted(which.guids - but))]


def pkey_tables(partitions: Sequence[Partition]) -> tuple[dict[str, list[int]], list[int]]:
    """The keys of each port that is named, and those of any other."""

    def table(guid: str | None) -> list[int]:
        return [key for key in (one.key_of(guid) for one in partitions) if key is not None]

    named = {guid for one in partitions for guid in one.full.guids | one.limited.guids}
    return {guid: table(guid) for guid in sorted(named)}, table(None)
