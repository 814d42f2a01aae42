"""The key that signs Slurm's tokens, on a host whose daemon reads it."""

from __future__ import annotations

import contextlib
import pwd
import secrets
from collections.abc import Mapping
from pathlib import Path

from .._errors import Refused
from .._host import files
from .._host.commands import Runner
from .._host.systemd import Service
from .._slurm.parse import inlined, parse_lines

# Not beside slurm.conf, whose folder many sites share with every node.
KEY = "/etc/weft/jwt_hs256.key"


def is_on(types: object) -> bool:
    """Whether this value of AuthAltTypes has the plugin."""
    return "jwt" in str(types or "").lower()


def named(parameters: object, option: str = "jwt_key") -> str | None:
    """An option's value in AuthAltParameters."""
    words = parameters if isinstance(parameters, list) else [parameters or ""]
    pairs = (part.strip().partition("=") for word in words for part in str(word).split(","))
    return next((value for name, _, value in pairs if name.lower() == option), None)


def key_path(settings: Mapping[str, str]) -> str | None:
    """Where a daemon with these settings looks for the key, if it needs one."""
    parameters = settings.get("authaltparameters")
    if not is_on(settings.get("authalttypes")):
        return None
    if named(parameters) or named(parameters, "jwks"):
        return named(parameters)
    return f"{settings.get('statesavelocation', '/var/spool')}/jwt_hs256.key"


def key_in_use(config_dir: str, name: str = "slurm.conf") -> str | None:
    def read(file: str) -> str | None:
        try:
            return files.text(Path(config_dir, file))
        except (OSError, ValueError):
            return None

    return key_path(parse_lines(inlined(read(name) or "", read)).settings)


def observe(config_dir: str) -> dict[str, dict[str, str]]:
    """The digest and the owner of each key that this host's daemons may use, by path."""
    seen = {}
    for path in filter(None, (KEY, key_in_use(config_dir), key_in_use(config_dir, "slurmdbd.conf"))):
        with contextlib.suppress(OSError, KeyError, ValueError):
            found = files.read(Path(path))
            if found and found.data and not (path == KEY and found.mode != 0o400):
                seen[path] = {"sha256": files.sha256(found.data), "owner": pwd.getpwuid(found.uid).pw_name}
    return seen


def place(path: Path, key: bytes | None, owner: str, *, only_look: bool) -> bool:
    """Put `key` there, or with none, a new one if there is none. Returns whether that is a change.

    A key at a path of the admin's choosing is never touched.
    """
    found = files.read(path)
    held = found.data if found else b""
    if held and str(path) != KEY:
        if key and key != held and not only_look:
            raise Refused(
                f"{path} is not the key that the first controller has, so this host would refuse its tokens. "
                "Weft replaces no key of yours: remove this one, and run again."
            )
        return False
    data = key or held or secrets.token_bytes(32)
    # Under --check the user may be yet to come.
    uid, gid = (files.ids(owner) or (-1, -1)) if only_look else files.required_ids(str(path), owner)
    wanted = files.Snapshot(data, uid, gid, 0o400)
    if not only_look:
        files.put(path, wanted)
    return found != wanted


def holds_replaced(service: str, path: Path, run: Runner) -> bool:
    """Whether the daemon runs with a key that is gone. Slurm maps the file into memory once."""
    pid = Service(service, run).pid()
    try:
        return f" {path.resolve()} (deleted)\n" in (files.text(Path(f"/proc/{pid}/maps")) or "")
    except OSError:
        # Where root may not look into another user's process, the times tell.
        status = Service(service, run).status()
        return status.active and status.started < files.modified(path)
