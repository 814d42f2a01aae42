"""Turn the inventory into the intent of the run, before any host is contacted."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._cluster import intent, variables
from ..module_utils._errors import Refused
from ..plugin_utils import settings, store
from ..plugin_utils.action import LocalAction

KEY_BYTES = range(32, 1024 * 1024)


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        store.reset()
        groups = task_vars["groups"]
        self.warn(variables.misspelt(groups, intent.GROUPS, "group"))
        members = [host for group in intent.GROUPS for host in groups.get(group, ())]
        found = settings.Collector(task_vars, self._templar.template)
        found.collect(members)
        self.warn(found.warnings)
        # No variable tells which groups are another's children.
        compute = task_vars["hostvars"]._inventory.groups.get("slurm_compute")
        children = (
            sorted({group.name for group in compute.child_groups} - set(intent.GROUPS)) if compute else []
        )
        wanted = intent.build(
            found.settings, found.own, groups, children, task_vars["ansible_play_hosts_all"]
        )

        if wanted.settings["slurm_munge_key"] and wanted.settings["slurm_configure_munge"]:
            key = self._read_key(wanted.settings["slurm_munge_key"], task_vars)
            store.put("run", "munge_key", base64.b64encode(key).decode())
        store.put("run", "intent", wanted.to_json())
        for host, request in wanted.survey_requests():
            store.put("request", host, request)
        store.put("stage", "survey", wanted.in_run)
        store.put("shared", "outside", [host for host in wanted.controllers if host not in wanted.in_run])
        return {"changed": False}

    def _read_key(self, name: str, task_vars: dict[str, Any]) -> bytes:
        bases = [Path.cwd()]
        for source in map(Path, task_vars.get("ansible_inventory_sources", [])):
            bases += [source, source.parent]
        given = Path(name).expanduser()
        places = (folder / given for base in bases for folder in (base, base / "files"))
        try:
            path = next((place for place in places if place.is_file()), None)
            if path is None:
                raise OSError
            # This decrypts a file that ansible-vault has encrypted.
            key = Path(self._loader.get_real_file(str(path))).read_bytes()
        except OSError:
            # The value is not quoted: it may be the key itself, given by mistake.
            raise Refused(
                "slurm_munge_key: must be the path of a readable file on the control node. A relative one is "
                "looked for in the current folder, beside the inventory, and in `files` under either."
            ) from None
        except AnsibleError as error:
            raise Refused(f"slurm_munge_key: {error.message}") from None
        if len(key) not in KEY_BYTES:
            raise Refused(
                f"slurm_munge_key: {path} has {len(key)} bytes, and a key has from 32 bytes to 1 MiB."
            )
        return key
