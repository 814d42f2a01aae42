"""Asking the fabric itself, through infiniband-diags. Nothing here changes it or clears a counter."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._errors import Refused, refuse_if
from ..._host.commands import NOT_FOUND, TIMED_OUT, Result, Runner
from . import discover, errors
from .model import Fabric

HIGHEST_PORT = 254
LONGEST_WAIT = 3600
_DEVICE = re.compile(r"\w[\w.:-]{0,62}", re.ASCII)


@dataclass(frozen=True)
class Live:
    run: Runner
    device: str | None
    port: int | None
    timeout: int

    def __post_init__(self) -> None:
        problems = []
        if self.device and not _DEVICE.fullmatch(self.device):
            problems.append(f"device: {self.device[:80]!r} is not an adapter's name. Give one like mlx5_0.")
        if self.port is not None and not 1 <= self.port <= HIGHEST_PORT:
            problems.append(f"port: there is no port {self.port}. An adapter's ports count from 1.")
        if not 1 <= self.timeout <= LONGEST_WAIT:
            problems.append(f"timeout: {self.timeout} is out of range. Give 1 to {LONGEST_WAIT} seconds.")
        refuse_if(problems)

    def fabric(self) -> tuple[Fabric, list[str]]:
        done = self._ask("ibnetdiscover")
        if not done.ok:
            raise Refused(f"The fabric could not be read. {_why(done)}")
        fabric, warnings = discover.parse(done.out, "ibnetdiscover's output")
        if not fabric.links:
            raise Refused(
                "The fabric could not be read: this host's InfiniBand port has no link. "
                "Check its cable, or read the fabric from another port or host."
            )
        # It goes on past a device that does not answer, and says so only here.
        missed = [line for line in done.err.splitlines() if "failed" in line.lower()]
        if missed:
            warnings.append(f"ibnetdiscover may have missed devices that did not answer: {missed[0][:200]}")
        return fabric, warnings

    def sweep(self, fabric: Fabric, now: float) -> tuple[errors.Sweep | None, list[str]]:
        unread = "Error counters were not read, so an erroring link would not show."
        if not any(port.lid for adapter in fabric.adapters for port in adapter.ports):
            return None, [f"{unread} No subnet manager has given out LIDs yet: start one."]
        # --skip-sl spares the subnet manager, and works without one. Thresholds would hide the totals.
        done = self._ask("ibqueryerrors", "--skip-sl", "--threshold-file", "/dev/null")
        sweep = errors.parse(done.out, now)
        if sweep is None:
            return None, [f"{unread} {_why(done)}"]
        if sweep.failures:
            return sweep, [
                f"{sweep.failures} queries for error counters got no answer. Run ibqueryerrors to see which."
            ]
        return sweep, []

    def _ask(self, *argv: str) -> Result:
        device = ["-C", self.device] if self.device else []
        port = ["-P", str(self.port)] if self.port else []
        return self.run([*argv, *device, *port], timeout=self.timeout)


def _why(done: Result) -> str:
    said = " ".join((done.err.strip() or done.said).splitlines()[-3:])[:400] or "The tool printed nothing"
    remedy = {
        NOT_FOUND: "Install infiniband-diags.",
        TIMED_OUT: "Raise the timeout if the fabric is large, or look for a switch that does not answer.",
    }.get(done.code, "It needs root, the ib_umad module and an InfiniBand port that is up: see ibstat.")
    return f"{said.rstrip('.')}. {remedy}"
