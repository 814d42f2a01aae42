"""weft-health, Slurm's HealthCheckProgram.

slurmd gives it no arguments and no environment but SLURMD_NODENAME. It logs the output if the exit
status is not 0, and does nothing else about it.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from ..._errors import Refused
from ..._host.commands import run
from ..._host.sysfs import Tree
from . import checks, config, workers
from .drains import Drains, reason_for

# In memory, so that a full disk does not stop it, and so that a boot starts afresh as the counters do.
STATE = Path("/run/weft-health")
HEALTHY, FAULTY, UNDECIDED = 0, 1, 2
_MOST_SECONDS = 55
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="weft-health",
        description="Check this node, drain it on a fault, and resume it when the fault is gone.",
        epilog="Exit status: 0 healthy, 1 faulty, 2 undecided.",
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would be done, and change nothing")
    parser.add_argument("--config", type=Path, default=Path(config.PATH), help="default: %(default)s")
    arguments = parser.parse_args()
    os.environ.setdefault("PATH", _PATH)
    for name in [name for name in os.environ if name.startswith(("SCONTROL_", "SLURM_CLUSTERS"))]:
        del os.environ[name]
    # The signals that a thread of slurmd blocks are inherited.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_MOST_SECONDS)
    try:
        wanted = config.load(arguments.config)
        node = os.environ.get("SLURMD_NODENAME") or wanted.node
        drains = Drains(node, wanted.max_drain_percent, run, arguments.dry_run)
        if not drains.dry_run:
            with contextlib.suppress(OSError):
                STATE.mkdir(mode=0o700, exist_ok=True)
            if not workers.take_lock(STATE / "lock"):
                raise Refused("another run is under way. Use --dry-run to look meanwhile.")
        return attend(wanted, Tree(Path("/")), STATE, drains)
    except (Refused, OSError) as error:
        _say(f"weft-health: {error}")
        return UNDECIDED
    except KeyboardInterrupt:
        return UNDECIDED


def attend(wanted: config.Config, tree: Tree, state: Path, drains: Drains) -> int:
    """Run the checks, print their findings, and bring the node's state into line with them."""
    acts = not drains.dry_run
    every = checks.every(wanted, tree, state / "counters.json", record=acts)
    findings = workers.run_all(every, state if acts else None)
    _show(findings)
    # While this file is there, slurmctld holds no drain of ours, and a healthy node need not ask it.
    in_service = state / "no-drain"
    faults = [fault for finding in findings for fault in finding.faults]
    if faults:
        if acts:
            with contextlib.suppress(OSError):
                in_service.unlink()
        _say(drains.drain(reason_for(faults)))
        return FAULTY
    if any(finding.doubt for finding in findings):
        _say(f"{drains.node} is left as it is, since a check came to no verdict.")
        return UNDECIDED
    if not os.path.exists(in_service):  # noqa: PTH110 (Path.exists raises on a folder that is not ours)
        said, settled = drains.resume()
        _say(said)
        if settled and acts:
            with contextlib.suppress(OSError):
                in_service.touch()
    return HEALTHY


def _show(findings: Sequence[workers.Finding]) -> None:
    for finding in findings:
        for fault in finding.faults:
            _say(f"FAULT    {fault}")
        if finding.doubt:
            _say(f"unknown  {finding.name}: {finding.doubt}")
        elif not finding.faults:
            _say(f"ok       {finding.name}")


def _say(line: str) -> None:
    # A slurmd that has restarted meanwhile no longer reads the output, and the drain must still happen.
    if line:
        with contextlib.suppress(OSError):
            os.write(1, "".join(c if c.isprintable() else " " for c in line).encode() + b"\n")


def _give_up(number: int, frame: FrameType | None) -> None:
    _say(f"weft-health: gave up after {_MOST_SECONDS} s.")
    os._exit(UNDECIDED)
