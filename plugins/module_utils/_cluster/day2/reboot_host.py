"""A rolling reboot on the node itself. Each step says whether it is done, or refuses with what is wrong."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._errors import Refused, refuse_if
from ..._host import updates
from ..._host.commands import Runner
from ..._host.sysfs import Tree
from ..._rdma import link_check
from ..survey import runs_jobs
from .lock import identity


def boot(tree: Tree) -> str:
    """Differs after a boot, whatever the clock says. A container shares the kernel's id, but not its init."""
    init = identity(1, tree)
    return f"{init['boot']} {init['started']}"


def refuse_if_busy(run: Runner) -> None:
    if updates.is_running(run):
        raise Refused(f"was not rebooted, as {updates.UNIT} is still installing updates")
    if runs_jobs():
        raise Refused("was not rebooted, as a job's slurmstepd still runs there")


def reboot(run: Runner) -> None:
    refuse_if_busy(run)
    # The delay lets this answer get out.
    timer = ["--on-active=3", "--timer-property=AccuracySec=100ms"]
    asked = run(["systemd-run", *timer, "systemctl", "reboot"])
    if not asked.ok:
        raise Refused(f"could not be rebooted: {asked.said}")


def has_booted(before: str, tree: Tree, run: Runner) -> bool:
    state = run(["systemctl", "is-system-running"]).out.strip()
    return boot(tree) != before and state in ("running", "degraded")


def check(wanted: Mapping[str, Any], tree: Tree, run: Runner) -> None:
    faults = []
    if not run(["systemctl", "is-active", "--quiet", "--", wanted["service"]]).ok:
        faults.append(f"{wanted['service']} does not run. See `journalctl -u {wanted['service']}` there")
    if wanted["links"]:
        verdicts = link_check.judge_json(tree, wanted["links"], None, record=False)
        faults += [problem for verdict in verdicts for problem in verdict.problems]
    if not faults and wanted["health"] and Path(wanted["health"]).exists():
        found = run([wanted["health"], "--dry-run"], timeout=60)
        if not found.ok:
            lines = [line.split(None, 1) for line in found.out.splitlines()]
            said = [line[-1] for line in lines if line[:1] in (["FAULT"], ["unknown"])]
            faults += said or [found.said or "weft-health failed"]
    refuse_if(faults)
