"""A host's operating system, packages and users."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from . import files
from .commands import Runner


def describe(root: Path = Path("/")) -> dict[str, Any]:
    text = files.text(root / "etc/os-release") or files.text(root / "usr/lib/os-release") or ""
    values = {key: value.strip().strip("\"'") for key, value in re.findall(r"^(\w+)=(.*)$", text, re.M)}
    return {
        "id": values.get("ID", ""),
        "like": values.get("ID_LIKE", "").split(),
        "version": values.get("VERSION_ID", ""),
        "name": values.get("PRETTY_NAME", "an unknown system"),
        "machine": os.uname().machine,
        "systemd": (root / "run/systemd/system").is_dir(),
    }


def _uses_dpkg() -> bool:
    return Path("/etc/debian_version").exists()


def installed(names: Sequence[str], run: Runner) -> tuple[dict[str, str], bool]:
    """The version of each of these packages that is fully installed, and whether dpkg was cut off."""
    if _uses_dpkg():
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n"]
    else:
        query = ["rpm", "--query", "--queryformat=installed %{NAME} %{VERSION}-%{RELEASE}\n"]
    listing = run([*query, "--", *names]).out
    journal = any(path.name.isdigit() for path in Path("/var/lib/dpkg/updates").glob("*"))
    unfinished = journal or bool(re.search(r"^(unpacked|half-|triggers-)", listing, re.M))
    return dict(re.findall(r"^installed (\S+) (\S+)$", listing, re.M)), unfinished


def on_offer(name: str, run: Runner) -> str | None:
    """The version that installing would bring, as far as the host's package lists say now."""
    if _uses_dpkg():
        found = re.search(r"Candidate: (\d\S*)", run(["apt-cache", "policy", name]).out)
    else:
        query = ["dnf", "-q", "repoquery", "--available", "--latest-limit=1", "--queryformat=%{version}"]
        found = re.search(r"^(\d\S*)", run([*query, name], timeout=120).out, re.M)
    return found[1] if found else None


def accounts(users: Iterable[str], groups: Iterable[str]) -> dict[str, dict[str, int]]:
    """The ids of the local users and groups, and of the named ones wherever they are kept."""
    uids, gids = _local_ids("/etc/passwd"), _local_ids("/etc/group")
    for user in users:
        with contextlib.suppress(KeyError):
            uids[user] = pwd.getpwnam(user).pw_uid
    for group in groups:
        with contextlib.suppress(KeyError):
            gids[group] = grp.getgrnam(group).gr_gid
    return {"uids": uids, "gids": gids}


def _local_ids(path: str) -> dict[str, int]:
    rows = re.findall(r"^([^:\n]+):[^:\n]*:(\d+):", files.text(Path(path)) or "", re.M)
    return {name: int(number) for name, number in rows}
