"""Never filling a disk: slurmctld and MariaDB may well live on the same one."""

from __future__ import annotations

import shutil
from pathlib import Path

from .._errors import Refused

RESERVE = 256 << 20


def shown(size: int) -> str:
    return f"{size / (1 << 30):.1f} GiB" if size >= 1 << 30 else f"{size / (1 << 20):.1f} MiB"


def require(folder: Path, size: int, purpose: str) -> None:
    """Refuse unless `size` bytes fit in `folder`, which need not exist yet, with some room to spare."""
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    free = shutil.disk_usage(existing).free
    if free < size + RESERVE:
        raise Refused(
            f"{folder} has {shown(free)} free, and {purpose} needs {shown(size + RESERVE)}. Make room there."
        )


def used(path: Path) -> int:
    """The bytes in a file, or in all the files under a folder."""
    return sum(each.lstat().st_size for each in path.rglob("*")) if path.is_dir() else path.stat().st_size
