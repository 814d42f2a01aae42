"""Check a bundle on the control node, and copy one of its repositories to the host that will serve it."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._packages import bundle
from ..plugin_utils.action import Action


class ActionModule(Action):
    TRANSFERS_FILES = True

    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as scratch:
            archive = bundle.extract(Path(arguments["path"]), arguments["label"], Path(scratch))
            if self._task.check_mode:
                return {"changed": True}
            folder = self._connection._shell.tmpdir
            remote = self._connection._shell.join_path(folder, "repository.tar")
            self._transfer_file(str(archive), remote)
            self._fixup_perms2((folder, remote))
        wanted = {
            "state": "unpacked",
            "name": arguments["name"],
            "sha256": arguments["sha256"],
            "path": remote,
        }
        result: dict[str, Any] = self._execute_module(
            module_name="weft.hpc.package_repository", module_args=wanted, task_vars=task_vars
        )
        return result
