"""Take one step of an upgrade on a host, with what the plan has for that host."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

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
        elif step == "move":
            store.put("upgrade moved", host, True)
        if failed:
            raise Refused(
                f"{fold(failed)}: the upgrade failed, as shown above, so it stops at this batch. They stay "
                "drained. Mend them and run again, or leave them out with --limit."
            )
        return result
