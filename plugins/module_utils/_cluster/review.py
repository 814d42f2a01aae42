"""After the nodes have had the new config: keep it, or go back to the previous one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._slurm import hostlist
from . import kept, paths
from .naming import short
from .plan import lay_out
from .stages import Plan
from .units import Layout
from .view import View

# By host and then by service: what the daemon module reported.
Outcomes = Mapping[str, Mapping[str, Mapping[str, Any]]]


def casualties(view: View, outcomes: Outcomes) -> list[str]:
    """Sound hosts whose slurmd answered before this run and failed in it. A new node proves nothing."""
    service = view.intent.settings["slurmd_service_name"]
    return [
        host
        for host, merged in view.merged.items()
        if outcomes.get(host, {}).get(service, {}).get("failed")
        and view.surveys[host]["daemons"].get(service, {}).get("answers")
        and not merged.drift
    ]


def go_back(view: View, files: Mapping[str, str], outcomes: Outcomes) -> Plan | None:
    """The plan that restores the previous config, if the new one (`files`) killed a slurmd."""
    if not view.applied or view.applied["files"] == files or not casualties(view, outcomes):
        return None
    # The previous config has the nodes that were to leave.
    plan = Plan(stages={"retire": []})
    settings, mark = view.intent.settings, view.builders.origin.mark
    layout = Layout(view.applied["files"], view.applied["configless"], settings, mark, kept.private(view))
    lay_out(plan, view, layout, [files])
    # The surveys no longer tell which settings a slurmd of the site's has.
    for entry in plan.hosts.values():
        for file in entry.get("slurmd", {}).get("files", ()):
            if file["path"].startswith(paths.KEPT):
                file["on_change"] = "restart"
    return plan


def to_verify(view: View, outcomes: Outcomes) -> dict[str, str]:
    """The nodes that must be registered now, those whose hardware has drifted, and names to resolve."""
    sound = [
        host for host in view.merged if not any(each["failed"] for each in outcomes.get(host, {}).values())
    ]
    return {
        "nodes": hostlist.fold(view.node(host) for host in sound),
        "excused": hostlist.fold(view.node(host) for host in sound if view.merged[host].drift),
        "submit_hosts": hostlist.fold(_submit_hosts(view)),
    }


def _submit_hosts(view: View) -> set[str]:
    """The names that srun gives for its host, but for those of nodes, whose addresses slurmctld has."""
    hosts = [host for role in ("controller", "login", "exec") for host in view.intent.having(role)]
    names = {short(view.records[host]["hostname"]) for host in hosts if host in view.records}
    return names - {view.node(host) for host in view.intent.having("exec")}
