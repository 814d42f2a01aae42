"""Take one step of a node's reboot. What goes wrong is noted for the roll, and does not fail the task."""

from __future__ import annotations

import time
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import Refused
from ..module_utils._slurm.roll import Roll
from ..plugin_utils import store
from ..plugin_utils.polling import PollingAction, tries

_UPDATE_SECONDS = 2 * 3600


class ActionModule(PollingAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, roll = store.get("shared", "reboot"), Roll.from_json(store.get("shared", "roll"))
        wanted, step = store.get("host", self.target(task_vars)), arguments["step"]
        turn = roll.turns[wanted["node"]]
        if turn.problem:
            return {"changed": False, "skipped": True}

        def until(step: str, seconds: float, late: str = "", patient: bool = True) -> dict[str, Any]:
            """`patient` goes on asking after a refusal."""
            for _ in tries(seconds):
                asked = {"step": step, "wanted": wanted, "boot": turn.boot}
                result = self.attempt("weft.hpc.reboot_node", asked, task_vars)
                if result.get("done"):
                    return result
                if result.get("problem") and not patient:
                    break
                if step == "booted":
                    # A connection that is kept open would outlive the host.
                    self.hang_up()
            said = result.get("problem") or result.get("msg")
            raise Refused(result.get("problem") or ": ".join(filter(None, [late, said])))

        try:
            if self._connection.transport == "local":
                raise Refused("was not rebooted, as its connection is local: it runs this playbook")
            if step == "update":
                until("update", 0, "its updates did not start")
            elif step == "updated":
                until("updated", _UPDATE_SECONDS, "its updates did not end in two hours", patient=False)
            elif step == "reboot":
                # The last slurmstepd ends a moment after its job.
                turn.boot = until("empty", plan["check_timeout"], "did not answer")["boot"]
                until("reboot", 0, "did not confirm the reboot")
                turn.rebooted_at = time.monotonic()
                self.hang_up()
            else:
                left = turn.rebooted_at + plan["boot_timeout"] - time.monotonic()
                until("booted", left, f"did not finish a boot in {plan['boot_timeout']} s")
                turn.came_back = True
                until("check", plan["check_timeout"], "could not be checked")
        except Refused as error:
            turn.problem = str(error)
            Display().warning(f"{wanted['node']}: {error}")
        store.put("shared", "roll", asdict(roll))
        return {"changed": step in ("update", "reboot") and not turn.problem}
