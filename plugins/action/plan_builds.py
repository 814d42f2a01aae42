"""Plan a run that only builds or bundles: one builder for each system and architecture that answered."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._errors import refuse_if
from ..plugin_utils import store
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        builders = store.builders()
        refuse_if(builders.problems(builders.by_label))
        if store.get("run", "purpose") == "bundle":
            refuse_if(
                f"{host}: did not answer, or --limit leaves it out, and the bundle might lack its system."
                for host in builders.listed
                if host not in builders.surveys
            )
        work = builders.work(builders.by_label)
        for host, entry in work.items():
            store.put("builder", host, entry)
        store.put("stage", "builders", list(work))
        fetched = Path(constants.DEFAULT_LOCAL_TMP, "repositories")
        bundle = {
            "path": str(Path(store.get("run", "bundle_path")).expanduser().absolute()),
            "collection": str(Path(__file__).parents[2]),
            "repositories": {
                entry["label"]: str(fetched / f"{entry['label']}.tar") for entry in work.values()
            },
        }
        store.put("shared", "bundle", bundle)
        return {"changed": False}
