"""The decisions of rotate_key.yml, each made once: the plan, the moment of the switch, and the outcome."""

from __future__ import annotations

import base64
import time
from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2 import rotation, unfinished
from ..module_utils._errors import Refused, refuse_if
from ..module_utils._slurm.hostlist import fold
from ..plugin_utils import locking, store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if arguments["step"] == "plan":
            self._plan(task_vars)
            return {"changed": False}
        hosts = store.get("shared", "rotation")["hosts"]
        calls = store.each("staged", hosts)
        if arguments["step"] == "moment":
            lead = rotation.lead(calls)
            store.put("run", "moment", time.time() + lead)
            Display().display(f"All hosts switch in {lead:.0f} s.")
            return {"changed": False}
        outcomes = store.each("outcome", hosts)
        done = [host for host in outcomes if not any(each["failed"] for each in outcomes[host].values())]
        if calls:
            Display().display(rotation.gap(calls, store.each("switched", hosts)))
        if len(done) < len(hosts):
            lost = fold(set(hosts) - set(done))
            self.warn([f"{lost}: may lack the new key. Run site.yml before SlurmdTimeout ends their jobs."])
        return {"changed": False, "nodes": rotation.nodes(store.view(), done)}

    def _plan(self, task_vars: dict[str, Any]) -> None:
        view = store.view()
        locking.refuse_if_locked(view)
        unfinished.refuse_others(view, [rotation.NAME])
        refuse_if(rotation.obstacles(view))
        asked = {
            "step": "look",
            "nodes": rotation.nodes(view, rotation.holders(view)),
            "config_dir": view.intent.settings["slurm_config_dir"],
        }
        seen = self._execute_module("weft.hpc.slurm_rekeying", asked, task_vars=task_vars)
        if seen.get("failed"):
            raise Refused(f"{view.primary}: {seen.get('msg')}")
        key = store.get("run", "munge_key")
        made, lines = rotation.plan(view, key and base64.b64decode(key), seen)
        Display().display("\n".join(["Plan:", *(f"  {line}" for line in lines)]))
        self.warn(made.warnings)
        if not self._task.check_mode:
            store.save(made)
