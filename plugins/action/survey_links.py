"""Call rdma_link_check on a host, and keep its verdicts for the report."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host = self.target(task_vars)
        asked = {**store.get("host", host)["links"], "fail": False}
        result: dict[str, Any] = self._execute_module("weft.hpc.rdma_link_check", asked, task_vars=task_vars)
        if not result.get("failed"):
            store.put("links", host, result.pop("ports"))
        return result
