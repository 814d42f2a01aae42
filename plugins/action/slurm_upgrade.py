"""Take one step of an upgrade on a host, with what the plan has for that host."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2.upgrade import batches
from ..module_utils._errors import Refused
from ..module_utils._slurm.hostlist import fold
from ..plugin_utils import store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host, step = self.target(task_vars), arguments["step"]
        given, batch = dict(arguments.get("given") or {}), arguments.get("batch") or []
        failed = [each for each in batch if step == "undrain" and not store.get("upgrade moved", each)]
        if batch:
            nodes = store.get("shared", "upgrade_nodes")
            given["versions"] = {n: v for each in batch if each not in failed for n, v in nodes[each].items()}
        asked = {"step": step, "given": given, "work": store.get("upgrade work", host)}
        result: dict[str, Any] = self._execute_module("weft.hpc.slurm_upgrade", asked, task_vars=task_vars)
        for line in result.pop("said", ()):
            Display().display(f"{host}: {line}")
        if result.get("failed"):
            return result
        if step == "look":
            store.put("upgrade look", host, result.pop("found"))
        elif step == "gather":
            _cut_batches(result.pop("found"))
        elif step == "move":
            store.put("upgrade moved", host, True)
        if failed:
            raise Refused(
                f"{fold(failed)}: the upgrade failed, as shown above, so it stops at this batch. They stay "
                "drained, as do the nodes to come. Mend them and run again, or leave them out with --limit."
            )
        return result


def _cut_batches(jobs: list[list[str]]) -> None:
    """Only now, since jobs have come and gone during the conversion."""
    plan, nodes = store.get("shared", "upgrade"), store.get("shared", "upgrade_nodes")
    hosts = {name: host for host, versions in nodes.items() for name in versions}
    tied = [[hosts[name] for name in job if name in hosts] for job in jobs]
    found = batches.cut(plan["nodes"], tied, plan["batch"], bool(plan["canary"]))
    store.put("stage", "upgrade canary", found.pop(0) if plan["canary"] else [])
    store.put("stage", "upgrade nodes", [host for batch in found for host in batch])
    store.put("shared", "upgrade_batches", [len(batch) for batch in found])
