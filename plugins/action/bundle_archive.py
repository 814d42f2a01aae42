"""Write a bundle on the control node, whichever host the task belongs to."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils._errors import Refused
from ..module_utils._packages import bundle
from ..plugin_utils.action import LocalAction


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        target = Path(arguments["path"])
        repositories = {label: Path(path) for label, path in arguments["repositories"].items()}
        try:
            changed = bundle.write(
                target, Path(arguments["collection"]), repositories, dry_run=self._task.check_mode
            )
        except OSError as error:
            raise Refused(f"{target}: cannot be written: {error}") from None
        return {"changed": changed, "path": str(target)}
