"""Letting the cluster's hosts through a running ufw or firewalld, on every port."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._errors import refuse_if
from . import firewalld, ufw
from .commands import Runner
from .firewall_plan import Firewall, ask
from .networks import collapse, in_order
from .sysfs import Tree

__all__ = ["Outcome", "collapse", "observe", "trust"]

_PROGRAM_FOLDERS = ("usr/sbin", "usr/bin", "sbin", "bin", "usr/local/sbin", "usr/local/bin")


@dataclass(frozen=True)
class Outcome:
    changed: bool = False
    kind: str | None = None
    trusted: Sequence[str] = ()
    before: str = ""
    after: str = ""
    warnings: Sequence[str] = ()


def observe(run: Runner, root: Path = Path("/")) -> dict[str, Any] | None:
    """The running firewall's kind and the networks that Weft's rules let in, or None without one.

    "partial" appears when a network's rules are shadowed, or missing from a zone or the saved settings.
    """
    running = _running(run, root)
    if not running:
        return None
    trusted = set.intersection(*(firewall.trusted() for firewall in running))
    partial = {cidr for firewall in running for cidr in firewall.mentioned()} - trusted
    seen = {"kind": running[0].kind, "trusted": in_order(trusted)}
    return {**seen, "partial": in_order(partial)} if partial else seen


def trust(run: Runner, sources: Iterable[str], *, check: bool = False, root: Path = Path("/")) -> Outcome:
    """Make Weft's rules name exactly these sources."""
    wanted = collapse(sources)
    running = _running(run, root)
    if not running:
        return Outcome()
    plans = [firewall.plan(wanted) for firewall in running]
    commands = [command for plan in plans for command in plan.commands]
    if commands and not check:
        for command in commands:
            ask(run, command)
        # ufw exits with 0 when it skips a rule.
        refuse_if(
            f"{firewall.kind} did not take `{' '.join(command):.200}`. Remove the conflicting rule."
            for firewall in _running(run, root)
            for command in firewall.plan(wanted).commands
        )
    skipped = {cidr for plan in plans for cidr in plan.skipped}
    return Outcome(
        changed=bool(commands),
        kind=running[0].kind,
        trusted=[cidr for cidr in wanted if cidr not in skipped],
        before="".join(_listing(each.kind, each.mentioned(), each.trusted()) for each in running),
        after="".join(
            _listing(each.kind, allowed := set(wanted) - set(plan.skipped), allowed)
            for each, plan in zip(running, plans)
        ),
        warnings=[warning for plan in plans for warning in plan.warnings],
    )


def _running(run: Runner, root: Path) -> list[Firewall]:
    tree = Tree(root)

    def installed(program: str) -> bool:
        return any(tree.exists(f"{folder}/{program}") for folder in _PROGRAM_FOLDERS)

    found: list[Firewall | None] = [
        firewalld.read(run) if installed("firewall-cmd") else None,
        ufw.read(run, tree) if installed("ufw") else None,
    ]
    return [firewall for firewall in found if firewall]


def _listing(kind: str, mentioned: set[str], trusted: set[str]) -> str:
    return "".join(
        f"{kind} trusts {cidr}{'' if cidr in trusted else ' (only in part)'}\n"
        for cidr in in_order(mentioned)
    )
