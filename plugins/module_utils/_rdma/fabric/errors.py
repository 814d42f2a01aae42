"""Error counters from one sweep of ibqueryerrors, and which of them show a bad cable."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .memory import Counters, Memory

HOUR = 3600
# Errors come in bursts, so a long gap between looks earns no more than a day's allowance.
MOST_HOURS = 24
FIRST_LOOK = 10


class Limit(NamedTuple):
    harmless_per_hour: int
    # Narrow counters stop here instead of wrapping.
    ceiling: int
    # Every reboot takes a link down, so that counter's total means nothing.
    total_counts: bool = True


# Discards, waits and remote errors are left out: congestion and other cables raise them.
LIMITS = {
    "SymbolErrorCounter": Limit(10, 0xFFFF),
    "PortRcvErrors": Limit(10, 0xFFFF),
    "LinkErrorRecoveryCounter": Limit(2, 0xFF),
    "LinkDownedCounter": Limit(2, 0xFF, total_counts=False),
    "LocalLinkIntegrityErrors": Limit(1, 0xF),
    "ExcessiveBufferOverrunErrors": Limit(1, 0xF),
}

_PORT = re.compile(r"^ +GUID 0x([0-9a-f]{1,16}) port (\d{1,3}):(.*)", re.MULTILINE)
_COUNT = re.compile(r"\[(\w+) == (\d{1,20})\b")
_SUMMARY = re.compile(r"^## Summary: [1-9]", re.MULTILINE)
_FAILURES = re.compile(r"^## +(\d{1,9}) PMA query failures", re.MULTILINE)


@dataclass(frozen=True)
class Sweep:
    counters: Counters
    at: int
    failures: int = 0


def parse(text: str, now: float) -> Sweep | None:
    """None if the sweep did not finish. The exit status cannot tell: it is 0 then too."""
    if not _SUMMARY.search(text):
        return None
    counters = {}
    for guid, port, rest in _PORT.findall(text):
        counts = {name: int(count) for name, count in _COUNT.findall(rest) if name in LIMITS}
        if counts:
            counters[f"0x{guid.zfill(16)}/{port}"] = counts
    failures = _FAILURES.search(text)
    return Sweep(counters, int(now), int(failures[1]) if failures else 0)


def judge(sweep: Sweep, past: Memory) -> dict[str, list[str]]:
    """What is wrong with each port, by End.key."""
    known = {key for cable in past.cables for key in cable.key} if past.counted_at is not None else set()
    hours = min(max(1, (sweep.at - (past.counted_at or 0)) / HOUR), MOST_HOURS)
    found: dict[str, list[str]] = {}
    for key, counts in sweep.counters.items():
        for name, count in counts.items():
            limit = LIMITS[name]
            last = past.counters.get(key, {}).get(name, 0)
            rise = count - last if count >= last else count
            if count == limit.ceiling and limit.total_counts:
                text = f"{name} is stuck at its maximum of {count} (clear it with perfquery -R)"
            elif key in known and rise > limit.harmless_per_hour * hours:
                text = f"{name} rose by {rise}"
            elif key not in known and count > FIRST_LOOK and limit.total_counts:
                text = f"{name} is {count}"
            else:
                continue
            found.setdefault(key, []).append(text)
    return found


def to_keep(sweep: Sweep, past: Memory, present: Iterable[str], absent: Iterable[str]) -> Counters:
    """A silent port looks like one with no errors. Its old total must not come back as a rise."""
    silent = [*absent, *(present if sweep.failures else ())]
    return {**{key: past.counters[key] for key in silent if key in past.counters}, **sweep.counters}
