"""Reads a partitions.conf, which may be hand-written, the way OpenSM does."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from .partitions import DEFAULT_MTU, DEFAULT_PKEY, DEFAULT_RATE, FULL

OUTSIDE, LIMITED, FULL_MEMBER = 0, 1, 2

_IPOIB_DEFAULTS = {"mtu": DEFAULT_MTU, "rate": DEFAULT_RATE, "sl": 0, "Q_Key": 0x0B1B}


@dataclass
class Stated:
    name: str
    # The membership of adapter ports that are not in `ports`.
    others: int = OUTSIDE
    ports: dict[int, int] = field(default_factory=dict)
    # The settings of the IPoIB broadcast group, if there is one.
    ipoib: dict[str, int] | None = None

    def membership(self, guid: int) -> int:
        return self.ports.get(guid, self.others)


def parse(text: str) -> dict[int, Stated]:
    """The partitions by key. A missing, empty or broken file leaves only the default one, open to all."""
    found = {DEFAULT_PKEY: Stated("Default", LIMITED)}
    # A multicast group takes the rest of its line, and has colons of its own.
    bare = re.sub(r"\bmgid[ \t]*=[^;\n]*", "", re.sub("#.*", "", text))
    statements = [statement for statement in bare.split(";") if statement.strip()]
    try:
        for statement in statements:
            _add(statement, found)
    except ValueError:
        statements = []
    return found if statements else {DEFAULT_PKEY: Stated("Default", FULL_MEMBER, {}, dict(_IPOIB_DEFAULTS))}


def _number(text: str) -> int:
    return int(text, 8) if re.fullmatch("0[0-7]+", text) else int(text, 0)


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = (part.partition("=") for part in re.split("[,\n]", text))
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _membership(word: str) -> int:
    # OpenSM takes any beginning of a word for the word.
    return FULL_MEMBER if "full".startswith(word) or "both".startswith(word) else LIMITED


def _add(statement: str, found: dict[int, Stated]) -> None:
    head, ports = statement.strip().split(":", 1)
    (name, key), *rest = _pairs(head)
    if not key and name[:1].isdigit():
        key = name
    pkey = _number(key) & (FULL - 1) if key else 0
    if not pkey:
        known = (number for number, one in found.items() if one.name == name)
        pkey = next(itertools.chain(known, (number for number in itertools.count(1) if number not in found)))
    one = found.setdefault(pkey, Stated(name))
    flags = dict(rest)
    if "ipoib" in flags and one.ipoib is None:
        one.ipoib = {
            flag: _number(flags[flag])
            if re.fullmatch(r"0x[0-9a-fA-F]+|[0-9]+", flags.get(flag, ""))
            else usual
            for flag, usual in _IPOIB_DEFAULTS.items()
        }
    usual_membership = _membership(flags.get("defmember") or "limited")
    for port, word in _pairs(ports):
        membership = _membership(word) if word else usual_membership
        if port in ("ALL", "ALL_CAS"):
            one.others, one.ports = membership, {}
        elif port not in ("", "NONE", "SELF", "ALL_SWITCHES", "ALL_ROUTERS"):
            one.ports[_number(port)] = membership
