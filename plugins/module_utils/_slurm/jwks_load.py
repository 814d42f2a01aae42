"""Putting slurm.jwks on a host, and making the daemons that run there read it."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._errors import Refused
from .._host import files
from .._host.commands import Runner
from .._host.daemon.inspect import silence
from .._host.daemon.records import HOME, Records
from .._host.daemon.spec import File, Spec
from .._host.systemd import Service
from . import rekeying
from .live import Slurm

RECORD = "slurm-jwks"
_SECONDS = 120
# A daemon that is reconfiguring already drops the signal.
_AGAIN_SECONDS = 20


def spec(path: str, owner: str, data: bytes) -> Spec:
    """What the next survey compares the host with."""
    return Spec(RECORD, service=False, files=[File(path, files.sha256(data), owner=owner, mode=0o600)])


@dataclass(frozen=True)
class Loader:
    path: Path
    run: Runner
    home: Path = HOME

    def install(self, data: bytes, owner: str, services: Mapping[str, str], *, only_look: bool) -> bool:
        """`services` says how each rereads its keys: `restart`, `reload`, or `reconfigure` for slurmctld."""
        found = files.read(self.path)
        differs = found is None or found.data != data or found.mode != 0o600
        differs = differs or bool(found and (found.uid, found.gid) != files.ids(owner))
        if only_look:
            return differs or any(map(self._is_behind, services))
        records = Records(RECORD, self.home)
        with records.locked():
            files.put(self.path, files.Snapshot(data, *files.required_ids(str(self.path), owner), 0o600))
            behind = list(filter(self._is_behind, services))
            for name in behind:
                self._load(name, services[name])
            records.save_spec(spec(str(self.path), owner, data))
        return differs or bool(behind)

    def _is_behind(self, name: str) -> bool:
        service = Service(name, self.run)
        if not service.status().active:
            return False
        # systemd's own time is when a reconfigured daemon took over, well after it read its keys.
        fields = (files.text(Path("/proc", service.pid(), "stat")) or "").rpartition(")")[2].split()
        if not fields:
            return True
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
        return time.time() - age < files.modified(self.path) <= time.time()

    def _load(self, name: str, how: str) -> None:
        if how != "reconfigure":
            return self._drive(name, how)
        # A reconfigure takes each partition's state from slurm.conf again.
        slurm = Slurm(self.run, str(self.path.with_name("slurm.conf")))
        before = rekeying.states(slurm)
        self._drive(name, "reload")
        after = rekeying.states(slurm)
        return rekeying.set_states(slurm, {p: old for p, old in before.items() if after.get(p, old) != old})

    def _drive(self, name: str, verb: str) -> None:
        service, known = Service(name, self.run), Records(name, self.home).spec() or Spec(name)
        known.require_room()
        deadline, again = time.monotonic() + _SECONDS, 0.0
        problem: str | None = "it has not started anew"
        while problem and time.monotonic() < deadline:
            if time.monotonic() >= again and self._is_behind(name):
                # Three restarts in a row may pass systemd's limit.
                service.do("reset-failed")
                service.do(verb)
                again = time.monotonic() + _AGAIN_SECONDS
            time.sleep(0.3)
            if not service.status().active:
                problem = "it does not run"
            elif not self._is_behind(name):
                problem = silence(known.probe, known.probe_match, self.run)
        if problem:
            raise Refused(f"{name}: after a {verb} for {self.path}, {problem}. See `journalctl -u {name}`.")
