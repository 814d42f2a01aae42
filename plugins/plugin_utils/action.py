"""The frame that Weft's actions share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import Refused


class Action(ActionBase):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self.act(dict(self._task.args), task_vars or {})
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def target(self, task_vars: dict[str, Any]) -> str:
        """The host that the task runs on."""
        return str(self._task.delegate_to or task_vars["inventory_hostname"])

    @staticmethod
    def warn(warnings: Iterable[str]) -> None:
        for warning in warnings:
            Display().warning(warning)


class LocalAction(Action):
    """Runs on the control node alone."""

    _requires_connection = False
