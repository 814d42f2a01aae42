"""Call the daemon module, unless this run's survey has already seen the host exactly so."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import Refused
from ..module_utils._host.daemon.spec import from_arguments
from ..plugin_utils import store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host, name = self.target(task_vars), str(arguments.get("name"))
        outcomes = store.get("outcome", host, {})
        # Once the module has been called, the survey no longer describes this daemon.
        seen = None if name in outcomes else store.get("survey", host, {}).get("daemons", {}).get(name)
        if seen and seen["digest"] and seen["digest"] == _digest(arguments):
            result = {"changed": False, "action": "none", "reasons": []}
        else:
            result = self._execute_module(module_name="weft.hpc.daemon", task_vars=task_vars)
        outcomes[name] = {"changed": bool(result.get("changed")), "failed": bool(result.get("failed"))}
        store.put("outcome", host, outcomes)
        if result.get("failed"):
            store.put("error", host, store.get("error", host) or str(result.get("msg")))
        return result


def _digest(arguments: dict[str, Any]) -> str | None:
    try:
        return from_arguments(arguments)[0].digest
    except (Refused, LookupError, TypeError, AttributeError):
        # The module validates its arguments, and will say what is wrong with them.
        return None
