"""Check the backups on the control node, plan the restore, print the plan, and ask."""

from __future__ import annotations

import base64
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsiblePromptInterrupt, AnsiblePromptNoninteractive
from ansible.utils.display import Display

from ..module_utils._backup import archive
from ..module_utils._cluster.day2 import restore, unfinished
from ..module_utils._cluster.day2.restore import Backup, Restore
from ..module_utils._cluster.day2.restore_consent import Consent
from ..module_utils._cluster.stages import Plan
from ..module_utils._errors import Refused
from ..plugin_utils import local_files, locking, store
from ..plugin_utils.action import LocalAction

PROMPT_SECONDS = 600


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        view, key = store.view(), store.get("run", "munge_key")
        key = key and base64.b64decode(key)
        if arguments.get("packages_only"):
            state, database = (each and Backup(**each) for each in store.get("run", "backups"))
            for host, entry in Restore(view, state, database).plan(key, 0).hosts.items():
                store.put("host", host, entry)
            return {"changed": False}

        locking.refuse_if_locked(view)
        unfinished.refuse_others(view, [restore.MARK])
        backups = _backups(view.intent.settings, task_vars)
        wanted = Restore(view, *backups)
        consent = Consent(wanted, store.each("jobs", view.intent.hosts))
        made = wanted.plan(key, consent.highest_job)
        local_files.refuse_damaged_bundle(made)
        made.shared["restore"]["steps"]["recheck"] = consent.needs_recheck
        cluster = made.shared["restore"]["cluster"]
        # Ansible holds a task's warnings back until it ends, which is after the question.
        lines = [*consent.lines(), *(f"Warning: {warning}" for warning in made.warnings)]
        Display().display("\n  ".join([f"The plan for the cluster {cluster}:", *lines]))
        if self._task.check_mode:
            # No later play has a host, and that includes those of site.yml.
            store.save(Plan(stages={"survey": [], "members": []}))
        else:
            consent.obtain(cluster, _ask)
            store.put("run", "backups", [each and asdict(each) for each in backups])
            store.save(made)
        return {"changed": False}


def _backups(settings: dict[str, Any], task_vars: dict[str, Any]) -> tuple[Backup | None, Backup | None]:
    def read(variable: str, part: str) -> Backup | None:
        if not settings[variable]:
            return None
        path = local_files.find(task_vars, variable, settings[variable])
        manifest = archive.verify(path)
        if not {"cluster", "host", "slurm"} <= set(manifest["details"]):
            raise Refused(f"{variable}: {path} was not made by backup.yml or its timer.")
        if part not in manifest["parts"]:
            holds = ", ".join(manifest["parts"])
            raise Refused(f"{variable}: {path} holds no {part}, only {holds}. Take the other host's archive.")
        texts = {
            name: data.decode(errors="replace") for name, data in archive.read(path, restore.TEXTS).items()
        }
        key = manifest["files"].get("keys/munge.key", {}).get("sha256")
        return Backup(str(path), manifest["created"], manifest["parts"], manifest["details"], texts, key)

    if settings["restore_database_archive"] and not settings["restore_database"]:
        raise Refused("restore_database_archive: is set, but restore_database is false. Drop one of them.")
    state, database = read("restore_archive", "state"), read("restore_database_archive", "database")
    if not state and not database:
        raise Refused(
            "restore_archive: name the backup, a file on the control node: -e restore_archive=FILE."
        )
    if not database and state and settings["restore_database"] and "database" in state.parts:
        database = state
    return state, database


def _ask(question: str) -> str | None:
    try:
        return str(Display().prompt_until(question, seconds=PROMPT_SECONDS).decode(errors="replace"))
    except AnsiblePromptNoninteractive:
        return None
    except AnsiblePromptInterrupt:
        raise Refused("Interrupted. Nothing was changed.") from None
