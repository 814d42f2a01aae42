"""Whether Slurm's cgroup plugins can track and confine jobs on this host."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from pathlib import Path

from .sysfs import Tree

_TOP = "/sys/fs/cgroup"
_V1_CONTROLLERS = ("freezer", "cpuset", "memory", "devices", "cpuacct")
# Version 2 needs no controller to track processes or to deny devices.
_V2_CONTROLLERS = frozenset({"cpuset", "cpu", "memory"})


@dataclass(frozen=True)
class _Mount:
    kind: str = ""
    options: frozenset[str] = frozenset()

    def writable(self, kind: str) -> bool:
        return self.kind == kind and "rw" in self.options


def usable(root: Path) -> str | None:
    """The version that slurmd will detect, "v1" or "v2", or None when its plugins would fail."""
    tree = Tree(root)
    mounts = _mounts(tree)
    top = mounts.get(_TOP, _Mount())
    if top.writable("cgroup2"):
        return "v2" if set(tree.text(f"{_TOP[1:]}/cgroup.controllers").split()) >= _V2_CONTROLLERS else None
    # Under a tmpfs, Slurm goes by systemd's own hierarchy alone. The usual hybrid layout is thus
    # version 1, and one where systemd has a cgroup2 is taken for version 2, which then has no controllers.
    if top.kind != "tmpfs" or mounts.get(f"{_TOP}/systemd", _Mount()).kind != "cgroup":
        return None
    for controller in _V1_CONTROLLERS:
        folder = tree.link_name(f"{_TOP[1:]}/{controller}") or controller
        mount = mounts.get(f"{_TOP}/{folder}", _Mount())
        if not mount.writable("cgroup") or controller not in mount.options:
            return None
    return "v1"


def _mounts(tree: Tree) -> dict[str, _Mount]:
    mounts: dict[str, _Mount] = {}
    for line in (tree.text("proc/self/mounts") or tree.text("proc/mounts")).splitlines():
        fields = line.split()
        if len(fields) >= 4 and _TOP in (fields[1], posixpath.dirname(fields[1])):
            if fields[1] == _TOP:
                # A later mount hides all that was below it.
                mounts.clear()
            mounts[fields[1]] = _Mount(fields[2], frozenset(fields[3].split(",")))
    return mounts
