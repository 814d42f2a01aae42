"""What the plan tells one host of an upgrade, and what that host remembers between the steps."""

from __future__ import annotations

import contextlib
import fcntl
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._errors import Refused
from .._host import files
from .._slurm.parse import Conf, inlined, parse_lines

FORMAT = 1
PROGRESS = Path("/var/lib/weft/upgrade.json")
WAY_BACK = "ansible-playbook weft.hpc.upgrade -e upgrade_rollback=true"


def upstream(version: str) -> str:
    """Slurm's own version within a package's, such as 24.11.5 in 1:24.11.5-4."""
    found = re.search(r"\d\d\.\d\d\.\d+", version)
    return found[0] if found else version


@dataclass(frozen=True)
class Work:
    # Names this upgrade, through all the runs that it takes.
    id: str
    manager: str
    home: str
    config_dir: str
    # The service of each of the host's Slurm daemons, in the order in which they start.
    services: dict[str, str]
    # From `Supply.upgrade`.
    supply: dict[str, Any]
    apt_release: str | None
    timeout: int
    local_database: bool
    outside_slurmdbd: bool
    memory_mib: int
    release: str
    # The version of the packages to go to. Empty until the plan knows it.
    target: str = ""
    keep_old: bool = False

    @property
    def folder(self) -> Path:
        return Path(self.home, "weft-upgrade")

    @property
    def slurm_conf(self) -> Path:
        return Path(self.config_dir, "slurm.conf")

    @property
    def slurmdbd_conf(self) -> Path:
        return Path(self.config_dir, "slurmdbd.conf")

    def config_file(self, name: str) -> str | None:
        return files.text(Path(self.config_dir, name))

    def conf(self) -> Conf:
        return parse_lines(inlined(self.config_file("slurm.conf") or "", self.config_file))

    def backup(self, part: str) -> Path:
        return self.folder / "backups" / f"{self.id}-{part}.tar"


@dataclass
class Progress:
    id: str = ""
    # The versions of the packages that are kept for the way back, and of those that lie ready.
    before: str = ""
    fetched: str = ""
    # From the moment that a daemon is stopped until all of them answer again.
    busy: bool = False
    # Whether the package manager has been let loose, and the version with which it last ended well.
    touched: bool = False
    installed: str = ""
    # Whether the new slurmctld has answered, so that its queue may be ahead of the backup.
    served: bool = False
    restored: list[str] = field(default_factory=list)
    # The release of each slurmstepd that has outlived its packages.
    steps: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls) -> Progress:
        text = files.text(PROGRESS)
        if text is None:
            return cls()
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            data = json.loads(text)
            if data.pop("format", None) == FORMAT:
                return cls(**data)
        raise Refused(f"{PROGRESS} is damaged, or from a newer Weft. If no upgrade is under way, remove it.")

    def save(self, **changes: Any) -> None:
        vars(self).update(changes)
        files.make_directory(PROGRESS.parent)
        files.write_private(PROGRESS, json.dumps({"format": FORMAT, **asdict(self)}).encode())


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """A module outlives the playbook that was killed above it, so the next one waits for it."""
    with Path("/run/weft-upgrade.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def job_steps(proc: Path = Path("/proc")) -> list[str]:
    """Names each slurmstepd of a job for good."""
    found = []
    for process in proc.glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name, _, rest = (process / "stat").read_bytes().rpartition(b")")
            if name.endswith(b"(slurmstepd") and b": [" in (process / "cmdline").read_bytes():
                found.append(f"{process.name}@{int(rest.split()[19])}")
    return found
