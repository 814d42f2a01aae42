"""Running programs on this machine."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

FILES = Path(__file__).resolve().parent / "files"
CHECKOUT = FILES.parents[2]
# These take seconds, unless Podman has deadlocked. The other verbs build images or run a caller's program.
BRIEF = ("create", "cp", "start", "stop", "rm", "ps", "inspect", "network", "volume")
BRIEF_SECONDS = 600
_TIMED_OUT = 124


class LabError(Exception):
    """Something to tell the user, without a traceback."""


def as_root(*argv: str) -> list[str]:
    return [*argv] if os.geteuid() == 0 else ["sudo", *argv]


def podman_command(*arguments: str) -> list[str]:
    limit = (
        ["timeout", "--foreground", "--kill-after=10", str(BRIEF_SECONDS)] if arguments[0] in BRIEF else []
    )
    settings = f"CONTAINERS_CONF={FILES / 'containers.conf'}"
    # Rootless containers have no address that SSH can reach, and no cgroups for Slurm.
    return as_root("env", settings, *limit, "podman", "--log-level=error", *arguments)


def attempt(argv: Sequence[str], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(argv, input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise LabError(f"{argv[0]} is not installed. Run `make setup`.") from None


def run(argv: Sequence[str], stdin: bytes = b"") -> str:
    """Return what a command prints, or fail with its own last words."""
    done = attempt(argv, stdin)
    if done.returncode != 0:
        said = (done.stdout + done.stderr).decode(errors="replace").splitlines()[-25:]
        if done.returncode == 127:
            said.append("If a program is missing, run `make setup`.")
        elif done.returncode == _TIMED_OUT:
            said.append("It ran out of time. See `sudo podman ps --all --external` for what it left.")
        raise LabError("\n".join([f"`{' '.join(argv)}` failed:", *said]))
    return done.stdout.decode()


def podman(*arguments: str, stdin: bytes = b"") -> str:
    return run(podman_command(*arguments), stdin)
