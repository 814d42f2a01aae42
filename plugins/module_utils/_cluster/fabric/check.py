"""The plan of fabric_check.yml, which needs nothing else of the cluster to be in order."""

from __future__ import annotations

from ..stages import Plan
from ..view import View
from . import known, links, reading


def plan(view: View) -> Plan:
    context, settings = known.context(view), view.intent.settings
    wanted = links.wanted(context)
    in_run = dict.fromkeys([*view.intent.in_run, *view.intent.fabric.managers_in_run])
    made = Plan(hosts={host: {"links": wanted[host]} for host in context.reached if host in wanted})
    made.stages["links"] = list(made.hosts)
    reader = reading.reader(context)
    if not reader and reading.is_cabled(context):
        made.warnings.append(
            "No host of this run has a link to the InfiniBand fabric, so the switches and their cables "
            "are not checked. Include a host that has one."
        )
    made.shared.update(
        fabric_reader=reader,
        fabric_memory=None,
        fabric_check={
            **{key: settings[f"fabric_check_{key}"] for key in ("drain", "folder", "forget")},
            "config_dir": settings["slurm_config_dir"],
            "controllers": [host for host in view.intent.controllers if host in view.surveys],
            # The report name of each host that should be heard from, and the nodes that may be drained.
            "names": {host: context.nodes.get(host, host) for host in in_run if host in wanted},
            "nodes": [context.nodes[host] for host in in_run if host in context.nodes],
        },
    )
    return made
