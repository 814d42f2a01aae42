"""One systemd service, seen and driven through systemctl."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timezone

from .commands import Result, Runner

_PROPERTIES = "LoadState,ActiveState,SubState,UnitFileState,ExecMainStartTimestamp"
# MariaDB's unit asks for this many seconds.
LONGEST_STOP = 900
_UNITS = {"us": 0, "ms": 0, "s": 1, "min": 60}


@dataclass(frozen=True)
class Status:
    exists: bool = False
    active: bool = False
    # Not running and not on its way up: waiting longer would not help.
    dead: bool = True
    enabled: bool = False
    started: float = 0.0


@dataclass(frozen=True)
class Service:
    name: str
    run: Runner

    def show(self, properties: str) -> dict[str, str]:
        shown = self.run(["systemctl", "show", "--timestamp=us+utc", "-p", properties, "--", self.name])
        return dict(line.split("=", 1) for line in shown.out.splitlines() if "=" in line)

    def status(self) -> Status:
        values = self.show(_PROPERTIES)
        state = values.get("ActiveState", "inactive")
        return Status(
            exists=values.get("LoadState", "not-found") != "not-found",
            active=state in ("active", "reloading"),
            dead=state in ("inactive", "failed") or values.get("SubState", "").startswith("auto-restart"),
            enabled=values.get("UnitFileState") in ("enabled", "static", "alias", "generated", "indirect"),
            started=_seconds(values.get("ExecMainStartTimestamp", "")),
        )

    def pid(self) -> str:
        """That of the main process, or "0" if there is none."""
        return self.show("MainPID").get("MainPID", "0")

    def do(self, verb: str, timeout: float = 90) -> Result:
        """`timeout` begins after the time that systemd gives the service to stop, before it kills it."""
        if verb in ("stop", "restart"):
            timeout += self._seconds_to_stop()
        return self.run(["systemctl", verb, "--", self.name], timeout=timeout)

    def _seconds_to_stop(self) -> float:
        span = self.show("TimeoutStopUSec").get("TimeoutStopUSec", "")
        parts = re.findall(r"([\d.]+)(\w+)", span)
        seconds = sum(float(number) * _UNITS.get(unit, LONGEST_STOP) for number, unit in parts)
        return LONGEST_STOP if span == "infinity" else min(seconds, LONGEST_STOP)

    def reread_units(self) -> Result:
        return self.run(["systemctl", "daemon-reload"], timeout=90)

    def journal(self, since: float) -> str:
        self.run(["journalctl", "--sync"], timeout=5)
        return self.run(["journalctl", "-q", "-o", "cat", "-u", self.name, f"--since=@{since:.3f}"]).out


def _seconds(timestamp: str) -> float:
    found = re.search(r"\d+-\d+-\d+ \d+:\d+:\d+\.\d+", timestamp)
    if not found:
        return 0.0
    return datetime.fromisoformat(found[0]).replace(tzinfo=timezone.utc).timestamp()
