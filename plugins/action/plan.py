"""Plan the run from the surveys, once, on the control node."""

from __future__ import annotations

import base64
import gc
from typing import Any

from ..module_utils._cluster import plan, settled
from ..module_utils._cluster.day2 import unfinished
from ..plugin_utils import local_files, locking, store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Nearly every value lives until this task's process ends, and the collector would only walk them all.
        gc.disable()
        key = store.get("run", "munge_key")
        prepared = store.get("run", "prepared", False)
        view = store.view()
        if arguments.get("apply"):
            locking.refuse_if_locked(view)
            unfinished.refuse_others(view)
        made = plan.make(view, key and base64.b64decode(key), prepared=prepared)
        local_files.refuse_damaged_bundle(made)
        said = store.get("run", "warnings", [])
        self.warn(warning for warning in made.warnings if warning not in said)
        store.put("run", "warnings", made.warnings)
        if made.stages["prepare"]:
            store.put("run", "prepares", True)
        if self._task.check_mode or not arguments.get("apply"):
            made.stages.update(resurvey=[], publish=[])
        if made.stages["publish"]:
            # The packages have to exist before their installation can be planned.
            made.stages["resurvey"] = []
        settled.leave_out(made, view)
        store.save(made)
        if made.stages["resurvey"] and not prepared:
            # These surveys are about to go stale, and a host that fails on the way must count as not reached.
            for host in made.stages["resurvey"]:
                store.drop("survey", host)
            store.put("run", "prepared", True)
        return {"changed": False}
