"""Plan an upgrade, once before the hosts are asked what they are offered and once after."""

from __future__ import annotations

import base64
import time
from typing import Any

from ansible.utils.display import Display

from ..module_utils._cluster.day2 import unfinished
from ..module_utils._cluster.day2.upgrade import checks, plan
from ..module_utils._cluster.day2.upgrade.situation import MARK, Situation
from ..module_utils._errors import Refused
from ..plugin_utils import local_files, locking, store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        phase = arguments["phase"]
        if phase == "open":
            store.put("upgrade", "patch", bool(arguments.get("patch")))
            store.put("upgrade", "id", time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()))
        view = store.view()
        now = Situation(view, store.each("upgrade look", view.reached), store.get("upgrade", "id"))
        patch = store.get("upgrade", "patch")
        if phase == "close":
            if self._task.check_mode or now.settings["upgrade_rollback"]:
                # With no stage left, the plays of site.yml match no host.
                store.reset()
                store.put("stage", "upgrade over", [view.primary])
        elif phase == "open":
            self._open(now, patch)
        elif not (patch and self._leaves_it(now)):
            self._plan(now, quiet=phase == "again")
        return {"changed": False}

    def _open(self, now: Situation, patch: bool) -> None:
        # A new cluster has nothing to patch, and site.yml has its own words for a new release.
        if patch and (not now.view.applied or (not now.mark and plan.new_releases(now))):
            return
        if patch and now.settings["upgrade_rollback"]:
            raise Refused("upgrade_rollback: only upgrade.yml goes back. Run that.")
        locking.refuse_if_locked(now.view)
        unfinished.refuse_others(now.view, [MARK])
        made = plan.look(now)
        made.plan.stages["upgrade planner"] = now.view.reached[:1]
        self._save(made)

    def _leaves_it(self, now: Situation) -> bool:
        """site.yml must stay able to mend a cluster, whatever is on offer."""
        reasons = plan.new_releases(now) or (checks.readiness(now) if now.moving and not now.mark else [])
        self.warn(f"slurm_upgrade: not in this run. {reason}" for reason in reasons)
        return bool(reasons) or not (now.moving or now.mark)

    def _plan(self, now: Situation, *, quiet: bool) -> None:
        key = store.get("run", "munge_key")
        back = now.settings["upgrade_rollback"]
        made = plan.back(now) if back else plan.forward(now, key and base64.b64decode(key))
        local_files.refuse_damaged_bundle(made.plan)
        if not quiet:
            Display().display("\n".join(made.text))
        if not self._task.check_mode:
            patched = store.get("upgrade", "patch") and made.plan.stages
            made.plan.stages["upgrade survey"] = now.view.reached if patched else []
            self._save(made)

    @staticmethod
    def _save(made: plan.Upgrade) -> None:
        store.save(made.plan)
        for host, work in made.work.items():
            store.put("upgrade work", host, work)
