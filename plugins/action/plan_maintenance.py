"""Ask Slurm for its nodes, then plan a drain, a resume or a reboot, and print the plan."""

from __future__ import annotations

import socket
from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2 import maintenance, reboot, unfinished
from ..module_utils._errors import Refused
from ..module_utils._slurm.live import Node
from ..plugin_utils import locking, store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        view, task = store.view(), arguments["task"]
        locking.refuse_if_locked(view)
        unfinished.refuse_others(view)
        settings = view.intent.settings
        asked = {"task": task, "config_dir": settings["slurm_config_dir"]}
        found = self._execute_module("weft.hpc.plan_maintenance", asked, task_vars=task_vars)
        if found.get("failed"):
            raise Refused(f"{view.primary}: {found.get('msg')}")
        nodes = {
            name: Node(name, state, frozenset(flags), {}, reason)
            for name, state, flags, reason in found["nodes"]
        }
        if task == "reboot":
            made, lines = reboot.plan(view, nodes, found["busy"], found["record"], socket.gethostname())
        else:
            planner = maintenance.plan_drain if task == "drain" else maintenance.plan_resume
            made, lines = planner(settings, nodes)
        Display().display("\n  ".join(["Plan:", *lines]))
        if not self._task.check_mode:
            made.stages["maintenance"] = [task_vars["inventory_hostname"]]
            store.save(made)
        return {"changed": False}
