"""The survey's part on a Slurm that someone else may have set up: its files, units and database."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._host import files
from .._host.commands import PREFIX_FILE, Runner
from .._host.mounts import Mounts
from .._host.systemd import Service
from .._slurm.parse import inlined, parse_lines
from . import paths

PROGRAMS = {"controller": "slurmctld", "exec": "slurmd", "dbd": "slurmdbd", "login": "sackd"}


def observe(request: Mapping[str, Any], run: Runner) -> dict[str, Any]:
    folder = Path(request["config_dir"])
    programs = [PROGRAMS[role] for role in request["roles"]]
    services = {program: request.get("services", {}).get(program, program) for program in programs}
    found: dict[str, Any] = {"units": {}}
    if request.get("as_found"):
        found = {
            "units": {program: _unit(program, name, run) for program, name in services.items()},
            "has_conf": (folder / "slurm.conf").exists(),
            "identity": _identity(folder / "slurm.conf"),
            "on_share": bool(Mounts.read().share(os.path.realpath(folder / "slurm.conf"))),
            "usual_conf": _usual_conf(),
            "private": _private(folder) if "slurmctld" in programs else {},
            "topology": _text(folder / "topology.conf") if "slurmctld" in programs else None,
            "munge": run(["systemctl", "is-active", "--quiet", "munge"]).ok,
        }
    found["prefix"] = Path(PREFIX_FILE).exists()
    # Once a run has dealt with the host its files are Weft's, and are not worth carrying.
    settled = any(
        Path(paths.DAEMONS, name, "spec.json").exists() for name in ("slurm-client", *services.values())
    )
    if not settled or ("slurmctld" in programs and not Path(paths.APPLIED).exists()):
        texts = {name: text for name in paths.CONFIG_FILES if (text := _text(folder / name)) is not None}
        found.update(files=texts, included=included(folder, texts))
    if "slurmdbd" in programs:
        found["dbd"] = _database(folder)
    return found


def included(folder: Path, texts: Mapping[str, str | None]) -> dict[str, str]:
    """The text of each file that these include, by the name that they give it."""
    found = {}

    def read(name: str) -> str | None:
        text = _text(folder / name)
        if text is not None:
            found[name] = text
        return text

    for name, text in texts.items():
        list(inlined(text or "", read, name))
    return found


def dbd_settings(folder: Path) -> dict[str, str] | None:
    """slurmdbd.conf, with its password."""
    text = _text(folder / "slurmdbd.conf")
    if text is None:
        return None
    return parse_lines(inlined(text, lambda name: _text(folder / name), "slurmdbd.conf")).settings


def seal(password: str, salt: str) -> str:
    """Tells whether two passwords are the same. A survey is printed under -vvv."""
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), 50_000).hex()


def _database(folder: Path) -> dict[str, Any] | None:
    settings = dbd_settings(folder)
    if settings is None:
        return None
    password, salt = settings.pop("storagepass", ""), os.urandom(16).hex()
    return {"settings": settings, "salt": salt, "seal": password and seal(password, salt)}


def _text(path: Path) -> str | None:
    try:
        return files.text(path)
    except (OSError, ValueError):
        return None


def _unit(program: str, service: str, run: Runner) -> dict[str, Any]:
    values = Service(service, run).show("ActiveState,FragmentPath,DropInPaths,MainPID,KillMode")
    parts = f"{values.get('FragmentPath', '')} {values.get('DropInPaths', '')}".split()
    argv = _text(Path("/proc", values.get("MainPID", "0"), "cmdline")) or ""
    return {
        "exists": bool(values.get("FragmentPath")),
        "active": values.get("ActiveState") in ("active", "reloading"),
        "ours": Path(f"/etc/systemd/system/{service}.service.d/weft.conf").exists(),
        "customised": any(part.startswith("/etc/") and f"/{service}.service" in part for part in parts),
        "kills_children": values.get("KillMode") in ("control-group", "mixed"),
        "fetches": "--conf-server" in argv,
        "stamp": _text(Path(paths.KEPT, program)),
    }


def _private(folder: Path) -> dict[str, dict[str, str]]:
    found = {}
    for path in (folder / name for name in paths.CONFIG_FILES):
        with suppress(OSError, KeyError):
            mode = stat.S_IMODE(path.stat().st_mode)
            if not mode & stat.S_IROTH:
                found[path.name] = {"owner": path.owner(), "group": path.group(), "mode": f"{mode:04o}"}
    return found


def _identity(path: Path) -> list[int] | None:
    # Opening it makes NFS ask the server.
    with suppress(OSError), path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        return [status.st_ino, status.st_size, int(status.st_mtime)]
    return None


def _usual_conf() -> bool:
    """Whether the site has something of its own where the commands look first, such as a link."""
    path = Path("/etc/slurm/slurm.conf")
    text = _text(path)
    return (
        path.parent.is_symlink() or path.is_symlink() or not (text is None or text.startswith(paths.HEADER))
    )
