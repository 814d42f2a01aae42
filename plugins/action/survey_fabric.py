"""Call fabric_info on the host that reads the fabric, and keep its result for the plan or the report."""

from __future__ import annotations

from typing import Any

from ..module_utils._cluster.fabric import known, reading
from ..module_utils._errors import Refused
from ..plugin_utils import store
from ..plugin_utils.action import Action

KEPT = ("switches", "adapters", "links", "problems", "memory")


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        reader = store.get("shared", "fabric_reader")
        if self._task.check_mode and store.get("shared", "fabric_awaits_tools"):
            cause = f"{reader['host']} gets the tools that read the fabric only in a real run"
            self.warn([f"topology.conf cannot be previewed yet: {cause}."])
            return {"changed": False, "read": False}
        view = store.view()
        try:
            asked = {
                **reading.names(view, known.context(view)),
                **{key: reader[key] for key in ("device", "port")},
                **{key: bool(arguments.get(key)) for key in ("counters", "forget")},
                "memory": reading.memory(view),
            }
            result = self._execute_module("weft.hpc.fabric_info", asked, task_vars=task_vars)
            if result.get("failed"):
                raise Refused(f"{reader['host']} could not read the fabric: {result.get('msg')}")
        except Refused as error:
            # Slurm's work, and the hosts' own link checks, go on without it.
            self.warn([str(error)])
            return {"changed": False, "read": False}
        store.put("run", "fabric", {key: result[key] for key in KEPT})
        store.put("shared", "fabric_memory", reading.memory_file(view, result["memory"]))
        return {"changed": False, "read": True, "warnings": result.get("warnings", [])}
