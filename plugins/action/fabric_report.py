"""Join what the fabric and the hosts saw, print the table and write the report on the control node."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._rdma.fabric.report_files import publish
from ..plugin_utils import store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, fabric = store.get("shared", "fabric_check"), store.get("run", "fabric")
        names, checked = plan["names"], store.each("links", plan["names"])
        found = publish(
            fabric,
            {names[host]: ports for host, ports in checked.items()},
            [name for host, name in names.items() if host not in checked],
            {node: node for node in plan["nodes"]},
            plan["folder"],
            dry_run=self._task.check_mode,
        )
        # A task's result would be folded at 80 columns.
        Display().display("\n".join([*found["table"], *found["paths"]]))
        verdict = []
        if found["faults"]:
            verdict.append(
                f"The fabric has {found['faults']} fault{'s' * (found['faults'] > 1)}, listed above."
            )
        if store.get("shared", "fabric_reader") and not fabric:
            verdict.append("The fabric could not be read, so only the hosts' own ports were checked.")
        return {"changed": False, "drain": found["drain"], "verdict": " ".join(verdict)}
