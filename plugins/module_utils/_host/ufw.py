"""Weft's rules in ufw: commented "weft", and ahead of any rule that would block them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .commands import Runner
from .firewall_plan import Plan, ask
from .networks import canonical, overlap
from .sysfs import Tree

_COMMENT = "weft"
_ROW = re.compile(r"(.+?) +(ALLOW|DENY|REJECT|LIMIT) (IN|OUT) +(.+?)(?: +\(log(?:-all)?\))?(?: +# (.*?))? *")
_EVERY_INTERFACE = " on +"


@dataclass(frozen=True)
class Rule:
    direction: str
    peer: str
    allows: bool = True
    comment: str = _COMMENT
    # A whole rule is about its peer alone, with no port, protocol or local address.
    whole: bool = True
    wildcard: bool = False

    @property
    def ours(self) -> bool:
        return self.comment == _COMMENT and self.allows and self.whole

    def command(self, verb: str) -> list[str]:
        interface = _EVERY_INTERFACE.split() if self.wildcard else []
        side = "from" if self.direction == "in" else "to"
        return ["ufw", verb, "allow", self.direction, *interface, side, self.peer, "comment", _COMMENT]


@dataclass(frozen=True)
class Ufw:
    rules: Sequence[Rule]
    directions: Sequence[str]
    ipv6: bool
    kind: str = "ufw"

    def mentioned(self) -> set[str]:
        return {rule.peer for rule in self.rules if rule.ours}

    def trusted(self) -> set[str]:
        working = self._working()
        return set.intersection(
            *({rule.peer for rule in working if rule.direction == direction} for direction in self.directions)
        )

    def plan(self, wanted: Sequence[str]) -> Plan:
        skipped = [peer for peer in wanted if ":" in peer and not self.ipv6]
        needed = [Rule(way, peer) for way in self.directions for peer in wanted if peer not in skipped]
        working = self._working()
        served = {replace(rule, wildcard=False) for rule in working}
        keep = set(working) & {replace(rule, wildcard=form) for rule in needed for form in (False, True)}
        surplus = [rule for rule in self.rules if rule.ours and rule not in keep]
        taken = {(rule.direction, rule.peer, rule.wildcard) for rule in self.rules if rule.whole}
        commands = []
        for rule in reversed([rule for rule in needed if rule not in served]):
            # ufw skips a rule that differs from another only in action or comment. Naming every
            # interface makes it a different rule with the same effect.
            new = replace(rule, wildcard=(rule.direction, rule.peer, False) in taken)
            if new in surplus:
                surplus.remove(new)
                commands.append(new.command("delete"))
            commands.append(new.command("prepend"))
        warning = (
            f"ufw blocks all IPv6, so {', '.join(skipped)} cannot be trusted. "
            "If the cluster uses IPv6, set IPV6=yes in /etc/default/ufw and reload ufw."
        )
        return Plan(
            commands + [rule.command("delete") for rule in surplus], skipped, [warning] * bool(skipped)
        )

    def _working(self) -> list[Rule]:
        working: list[Rule] = []
        blocks: list[Rule] = []
        for rule in self.rules:
            if not rule.allows:
                blocks.append(rule)
            elif rule.ours and not any(
                block.direction == rule.direction and overlap(block.peer, rule.peer) for block in blocks
            ):
                working.append(rule)
        return working


def read(run: Runner, tree: Tree) -> Ufw | None:
    status = ask(run, ["ufw", "status", "verbose"])
    if not re.search("(?m)^Status: active", status):
        return None
    rules = [_rule(*row.groups("")) for row in map(_ROW.fullmatch, status.splitlines()) if row]
    filters_out = bool(re.search(r"(deny|reject) \(outgoing\)", status)) or any(
        rule.direction == "out" and not rule.allows for rule in rules
    )
    ipv6 = tree.fields("etc/default/ufw", "=").get("IPV6", "yes").strip("\"'").lower() == "yes"
    return Ufw(rules, ("in", "out") if filters_out else ("in",), ipv6)


def _rule(destination: str, action: str, direction: str, source: str, comment: str) -> Rule:
    local, remote = (destination, source) if direction == "IN" else (source, destination)
    everyone = "::/0" if "(v6)" in local + remote or ":" in local else "0.0.0.0/0"
    local, remote = local.replace(" (v6)", ""), remote.replace(" (v6)", "")
    # A protocol may follow the address, as in 10.0.0.0/24/tcp.
    peer = canonical(re.sub("/[a-z].*", "", remote.split(" ")[0]))
    return Rule(
        direction=direction.lower(),
        peer=peer or everyone,
        allows=action == "ALLOW",
        comment=comment,
        whole=local in ("Anywhere", "Anywhere" + _EVERY_INTERFACE) and canonical(remote) is not None,
        wildcard=local.endswith(_EVERY_INTERFACE),
    )
