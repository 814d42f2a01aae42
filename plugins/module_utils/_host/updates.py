"""Installing the system's updates while Slurm stays as it is.

They run as a unit of their own: many hosts then work at once, and a lost connection cuts off no dpkg.
"""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from .._errors import Refused
from . import files
from .commands import Runner

UNIT = "weft-update.service"
_PINS = "/run/weft-update.pref"
_LOCK = ("-o", "DPkg::Lock::Timeout=600")
_KEEP_CONFIG = ("--force-confdef", "--force-confold")


def start(manager: str, run: Runner) -> None:
    if is_running(run):
        return
    run(["systemctl", "stop", UNIT])
    run(["systemctl", "reset-failed", UNIT])
    if manager == "apt":
        # A hold would outlast a run that is killed.
        own = files.text(Path("/etc/apt/preferences")) or ""
        files.write_private(Path(_PINS), (pins(run) + own).encode())
    script = " && ".join(map(shlex.join, commands(manager)))
    quiet = ["--setenv=DEBIAN_FRONTEND=noninteractive", "--setenv=NEEDRESTART_SUSPEND=1"]
    started = run(["systemd-run", f"--unit={UNIT}", "--remain-after-exit", *quiet, "/bin/sh", "-c", script])
    if not started.ok:
        raise Refused(f"its updates did not start: {started.said}")


def commands(manager: str) -> list[list[str]]:
    if manager != "apt":
        return [["dnf", "--assumeyes", "--refresh", "--exclude=slurm*", "--nobest", "upgrade"]]
    options = [word for flag in _KEEP_CONFIG for word in ("-o", f"Dpkg::Options::={flag}")]
    options += [*_LOCK, "-o", f"Dir::Etc::Preferences={_PINS}"]
    return [
        ["dpkg", *_KEEP_CONFIG, "--configure", "--pending"],
        ["apt-get", "--quiet", "--error-on=any", "update"],
        # This takes a new kernel, and unlike dist-upgrade removes nothing.
        ["apt-get", "--quiet", "--yes", *options, "--with-new-pkgs", "upgrade"],
    ]


def pins(run: Runner) -> str:
    """apt's preferences for keeping each package that was built from Slurm's source."""
    columns = "${db:Status-Status} ${source:Package} ${Package} ${Version}\n"
    listing = run(["dpkg-query", "--show", f"--showformat={columns}"])
    if not listing.ok:
        raise Refused(f"its packages cannot be listed: {listing.said}")
    rows = re.findall(r"^(?!not-installed|config-files)\S+ slurm\S* (\S+) (\S+)$", listing.out, re.M)
    return "".join(
        f"Package: {name}\nPin: version {pattern}\nPin-Priority: {priority}\n\n"
        for name, version in rows
        for pattern, priority in ((version, 1001), ("*", -1))
    )


def is_running(run: Runner) -> bool:
    return _state(run) in ("running", "start")


def have_ended(run: Runner) -> bool:
    """Refuses if they did not end well."""
    state = _state(run)
    if state in ("running", "start"):
        return False
    if state != "exited":
        log = run(["journalctl", "-q", "-b", "-o", "cat", "-n", "40", "-u", UNIT]).out
        errors = re.findall(r"^(?:E|Error|dpkg): .*", log, re.M)[-1:]
        raise Refused(f"its updates failed. See `journalctl -u {UNIT}` there. {''.join(errors)}".strip())
    return True


def _state(run: Runner) -> str:
    shown = run(["systemctl", "show", "--value", "--property=SubState", UNIT])
    # systemd does not answer while an update restarts it.
    return shown.out.strip() if shown.ok else "running"
