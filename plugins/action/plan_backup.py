"""Plan a backup, and print the plan."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2 import backup, unfinished
from ..plugin_utils import locking, store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        view = store.view()
        locking.refuse_if_locked(view)
        unfinished.refuse_others(view)
        made, lines = backup.plan(view, check=self._task.check_mode)
        Display().display("\n  ".join(["The plan:", *lines]))
        self.warn(made.warnings)
        store.save(made)
        return {"changed": False}
