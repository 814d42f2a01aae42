"""Weft's rules in firewalld: rich rules of one priority, in every zone that is in use.

A zone of Weft's own would need a reload, which drops the admin's run-time rules, and it could not
take a source that another zone has.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .commands import Runner
from .firewall_plan import Plan, ask
from .networks import canonical, in_order

# Rich rules have no comment, so this number marks Weft's. Being low, it comes before the admin's rules.
PRIORITY = -32117
_OURS = re.compile(rf'rule priority="{PRIORITY}" family="ipv[46]" source address="([^"]+)" accept')
_RULES_IN_COMMAND = 100


@dataclass(frozen=True)
class Zone:
    name: str
    permanent: bool
    bound: bool
    rules: Mapping[str, str]

    def commands(self, verb: str, rules: Sequence[str]) -> list[list[str]]:
        start = ["firewall-cmd", *["--permanent"] * self.permanent, f"--zone={self.name}"]
        options = [f"--{verb}-rich-rule={rule}" for rule in rules]
        return [
            start + options[at : at + _RULES_IN_COMMAND] for at in range(0, len(rules), _RULES_IN_COMMAND)
        ]


@dataclass(frozen=True)
class Firewalld:
    zones: Sequence[Zone]
    in_use: frozenset[str]
    kind: str = "firewalld"

    def mentioned(self) -> set[str]:
        return {source for zone in self.zones for source in zone.rules}

    def trusted(self) -> set[str]:
        return self.mentioned().intersection(*(zone.rules for zone in self.zones if zone.name in self.in_use))

    def plan(self, wanted: Sequence[str]) -> Plan:
        additions, removals = [], []
        for zone in self.zones:
            if zone.name in self.in_use:
                additions += zone.commands("add", [_rule(cidr) for cidr in wanted if cidr not in zone.rules])
            surplus = in_order(zone.rules.keys() - set(wanted))
            removals += zone.commands("remove", [zone.rules[cidr] for cidr in surplus])
        return Plan(additions + removals)


def read(run: Runner) -> Firewalld | None:
    if not run(["systemctl", "is-active", "--quiet", "firewalld.service"]).ok:
        return None
    default = ask(run, ["firewall-cmd", "--get-default-zone"]).strip()
    zones = [
        *_zones(ask(run, ["firewall-cmd", "--list-all-zones"]), permanent=False),
        *_zones(ask(run, ["firewall-cmd", "--permanent", "--list-all-zones"]), permanent=True),
    ]
    return Firewalld(zones, frozenset({default, *(zone.name for zone in zones if zone.bound)}))


def _zones(listing: str, *, permanent: bool) -> list[Zone]:
    return [
        Zone(
            name=block.split()[0],
            permanent=permanent,
            bound=bool(re.search(r"(?m)^ +(interfaces|sources): *\S", block)),
            rules={cidr: rule[0] for rule in _OURS.finditer(block) if (cidr := canonical(rule[1]))},
        )
        for block in re.split(r"(?m)^(?=\S)", listing)
        if block.strip()
    ]


def _rule(cidr: str) -> str:
    return f'rule priority="{PRIORITY}" family="ipv{6 if ":" in cidr else 4}" source address="{cidr}" accept'
