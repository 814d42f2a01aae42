"""What the ufw and firewalld code have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .._errors import Refused
from .commands import Runner


@dataclass(frozen=True)
class Plan:
    commands: Sequence[Sequence[str]]
    skipped: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Firewall(Protocol):
    """A running firewall, as it was when it was read."""

    @property
    def kind(self) -> str: ...

    def mentioned(self) -> set[str]:
        """The networks that any rule of Weft's names."""

    def trusted(self) -> set[str]:
        """Those whose rules are all in force, now and after a reboot."""

    def plan(self, wanted: Sequence[str]) -> Plan: ...


def ask(run: Runner, argv: Sequence[str]) -> str:
    # Both tools are Python programs, whose translations go by LANGUAGE before LC_ALL.
    result = run(argv, timeout=120, env={"LANGUAGE": "C"})
    if not result.ok:
        raise Refused(
            f"`{' '.join(argv):.200}` failed: {result.said or f'exit status {result.code}'}\n"
            "Make sure that the firewall works and that this runs as root, then run again."
        )
    return result.out
