"""Letting this process and its children see files that the rest of the host does not."""

from __future__ import annotations

import ctypes
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._errors import Refused
from .._host import files
from .._host.commands import Runner
from .._packages.repository import must

_CLONE_NEWNS = 0x20000
_REPOSITORY_FOLDERS = ("/etc/apt", "/etc/yum.repos.d", "/etc/pki/rpm-gpg")


def _withdraw(run: Runner) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS):
        cause = os.strerror(ctypes.get_errno())
        raise Refused(f"No mount namespace can be made here ({cause}). It takes root, with CAP_SYS_ADMIN.")
    must(run, "keep mounts private", "mount", "--make-rprivate", "/")


def with_repository(entries: Iterable[Mapping[str, Any]], scratch: Path, run: Runner) -> None:
    """See these repository files. Written for real, their pins would let a stray update move Slurm."""
    entries = list(entries)
    for folder in _REPOSITORY_FOLDERS:
        inside = [entry for entry in entries if entry["path"].startswith(f"{folder}/")]
        if not inside:
            continue
        files.make_directory(Path(folder))
        copy = scratch / folder[1:]
        # A link is followed, since a relative one would lead elsewhere from the copy.
        shutil.copytree(folder, copy, ignore_dangling_symlinks=True)
        for entry in inside:
            wanted = files.Snapshot(entry["content"].encode(), 0, 0, 0o644) if "content" in entry else None
            files.put(scratch / entry["path"][1:], wanted)
        _withdraw(run)
        must(run, "try the new repository", "mount", "--bind", copy, folder)


def with_packages(root: Path, run: Runner) -> None:
    """See /usr as it will be once the packages unpacked in `root` are installed."""
    _withdraw(run)
    doing = "lay the new packages over /usr (upgrade_rehearse=false goes without)"
    must(run, doing, "mount", "-t", "overlay", "-o", f"ro,lowerdir={root}/usr:/usr", "overlay", "/usr")
    # A plugin that the new release has dropped must not show through.
    for library in root.glob("usr/**/libslurmfull.so"):
        must(run, doing, "mount", "--bind", library.parent, Path("/", library.parent.relative_to(root)))
