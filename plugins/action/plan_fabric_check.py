"""Work out what each host's ports must show, and where the fabric is read."""

from __future__ import annotations

from typing import Any

from ..module_utils._cluster.fabric import check
from ..plugin_utils import store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        made = check.plan(store.view())
        self.warn(made.warnings)
        store.save(made)
        return {"changed": False}
