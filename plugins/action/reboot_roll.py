"""Move a rolling reboot on in Slurm, and wait until some nodes are ready for theirs."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2.reboot import shortfall
from ..module_utils._slurm.hostlist import fold
from ..module_utils._slurm.roll import Roll
from ..plugin_utils import store
from ..plugin_utils.polling import PollingAction, tries


class ActionModule(PollingAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, roll = store.get("shared", "reboot"), Roll.from_json(store.get("shared", "roll"))
        asked = {"step": arguments["step"], "asked": plan["asked"], "config_dir": plan["config_dir"]}
        said, changed = "", False
        # The roll keeps its own limits.
        for _ in tries(math.inf, longest_pause=30):
            if roll.stopped:
                break
            for _ in tries(plan["boot_timeout"]):
                result = self.attempt("weft.hpc.reboot_roll", {**asked, "roll": asdict(roll)}, task_vars)
                if not result.get("failed"):
                    roll, changed = Roll.from_json(result["roll"]), changed or result["changed"]
                    break
            else:
                roll.stopped = f"{self.target(task_vars)}: {result.get('msg')}"
            if roll.over or not roll.note:
                break
            if roll.note != said:
                Display().display(said := roll.note)

        ready = [] if roll.over else [name for name, turn in roll.turns.items() if not turn.problem]
        if roll.over:
            Display().display(f"Rebooted: {fold(roll.done) or 'none'}")
            if problems := shortfall(roll):
                store.put("error", task_vars["inventory_hostname"], "\n".join(problems))
        store.put("shared", "roll", asdict(roll))
        store.put("shared", "round", {"over": roll.over, "hosts": [plan["hosts"][name] for name in ready]})
        return {"changed": changed}
