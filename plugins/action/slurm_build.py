"""Follow a build to its end, showing its progress. It runs on the builder whether or not we are connected."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..plugin_utils.action import Action

RECONNECT_SECONDS = 600


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host, heard, changed = self.target(task_vars), time.monotonic(), False
        while True:
            try:
                result = self._execute_module(module_name="weft.hpc.slurm_build", task_vars=task_vars)
            except AnsibleConnectionFailure:
                if time.monotonic() - heard > RECONNECT_SECONDS:
                    raise
                Display().display(f"{host}: the connection dropped. The build goes on; trying again.")
                time.sleep(5)
                continue
            heard, changed = time.monotonic(), changed or bool(result.get("changed"))
            if result.get("failed") or result.get("done") or self._task.check_mode:
                return {**result, "changed": changed}
            Display().display(f"{host}: {result['progress']}")
