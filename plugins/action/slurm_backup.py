"""Take a backup on a host, and bring a copy to the control node."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils._backup import archive, space
from ..module_utils._errors import Refused
from ..module_utils._host import files
from ..plugin_utils.action import Action


class ActionModule(Action):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        local = arguments.get("local_folder") and Path(arguments["local_folder"]).expanduser()
        if local:
            _check(local)
        result: dict[str, Any] = self._execute_module("weft.hpc.slurm_backup", task_vars=task_vars)
        if result.get("failed") or self._task.check_mode:
            return result
        said = f"{self.target(task_vars)}: the backup is {result['path']} ({space.shown(result['size'])})"
        if local:
            try:
                result["local_path"] = str(self._fetch(result["path"], result["size"], local, task_vars))
            except AnsibleConnectionFailure:
                raise
            except (Refused, AnsibleError, OSError) as error:
                raise Refused(f"{said}, but it was not fetched: {error}") from None
            said += f", and its copy here is {result['local_path']}"
        Display().display(f"{said}.")
        return result

    def _fetch(self, remote: str, size: int, folder: Path, task_vars: dict[str, Any]) -> Path:
        """Under sudo Ansible's fetch holds the file in memory, so it is lent to the user who logs in."""
        files.make_directory(folder, 0o700)
        space.require(folder, size, "the copy")
        target = folder / Path(remote).name
        uid = self._low_level_execute_command("id -u", sudoable=False)["stdout"].split()[-1]

        def give(owner: str) -> None:
            if uid != "0":
                self._execute_module(
                    "ansible.legacy.file", {"path": remote, "owner": owner}, task_vars=task_vars
                )

        with tempfile.TemporaryDirectory(dir=folder, prefix=".fetching-") as private:
            staged = Path(private, target.name)
            give(uid)
            try:
                self._connection.fetch_file(remote, str(staged))
            finally:
                give("root")
            staged.chmod(0o600)
            archive.verify(staged)
            staged.replace(target)
        return target


def _check(folder: Path) -> None:
    existing = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise Refused(f"backup_local_folder: {existing} is not a folder that you can write to. Name another.")
