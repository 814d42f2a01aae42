"""Call slurm_jwks with the keys for this host, unless this run's survey has already seen it exactly so."""

from __future__ import annotations

import base64
from typing import Any

from ..module_utils._slurm import jwks
from ..module_utils._slurm.jwks_load import RECORD, spec
from ..plugin_utils import store
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        host = self.target(task_vars)
        data, place = base64.b64decode(arguments["base64"]), store.get("host", host)["jwks"]
        jwks.check(data)
        if arguments.get("step"):
            data = jwks.at_step(int(arguments["step"]), data, base64.b64decode(arguments["next_base64"]))
        seen = store.get("survey", host, {}).get("daemons", {}).get(RECORD, {}).get("digest")
        result: dict[str, Any] = {"changed": False}
        if arguments.get("step") or seen != spec(place["path"], place["owner"], data).digest:
            asked = {**place, "base64": base64.b64encode(data).decode()}
            result = self._execute_module("weft.hpc.slurm_jwks", asked, task_vars=task_vars)
        outcome = {"changed": bool(result.get("changed")), "failed": bool(result.get("failed"))}
        store.put("outcome", host, {**store.get("outcome", host, {}), RECORD: outcome})
        return result
