"""Join what the fabric and the hosts saw, and write the report on the control node."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._errors import refuse_if
from ..module_utils._rdma.fabric.report_files import publish
from ..plugin_utils.action import LocalAction

_ARGUMENTS = {
    "fabric": {"type": "dict"},
    "ports": {"type": "dict", "default": {}},
    "unreached": {"type": "list", "elements": "str", "default": []},
    "nodes": {"type": "dict", "default": {}},
    "folder": {"type": "path", "required": True},
}


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        checked = ArgumentSpecValidator(_ARGUMENTS).validate(given)
        refuse_if(checked.error_messages)
        return {"changed": False, **publish(**checked.validated_parameters, dry_run=self._task.check_mode)}
