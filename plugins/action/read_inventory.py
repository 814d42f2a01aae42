"""Turn the inventory into the intent of the run, before any host is contacted."""

from __future__ import annotations

import base64
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._cluster import intent, origin, variables
from ..module_utils._errors import Refused
from ..plugin_utils import local_files, settings, store
from ..plugin_utils.action import LocalAction

KEY_BYTES = range(32, 1024 * 1024)
BUILDERS = "slurm_builders"


class ActionModule(LocalAction):
    def act(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        store.reset()
        groups, purpose = task_vars["groups"], arguments.get("purpose", "cluster")
        ours = [*intent.GROUPS, BUILDERS, intent.MANAGERS]
        self.warn(variables.misspelt(groups, ours, "group"))
        found = settings.Collector(task_vars, self._templar.template)
        found.collect(host for group in ours for host in groups.get(group, ()))
        self.warn(found.warnings)
        find = partial(local_files.find, task_vars)
        source = origin.read(found.settings, find, use_bundle=purpose == "cluster")
        if found.settings["slurm_build_patches"] and not source.build:
            self.warn(
                ["slurm_build_patches: not applied in this run, which builds nothing from slurm_source."]
            )
        store.put("run", "origin", asdict(source))
        store.put("run", "purpose", purpose)
        store.put("run", "bundle_path", found.settings["slurm_build_bundle_path"])

        requests: dict[str, dict[str, Any]] = {}
        controllers = list(groups.get("slurm_controllers", ()))
        if purpose == "cluster":
            wanted = self._read_cluster(found, task_vars)
            requests, controllers = dict(wanted.survey_requests()), wanted.controllers
        elif source.site or (purpose == "build" and not source.build):
            also = " A bundle can also hold the distribution's Slurm." if purpose == "bundle" else ""
            raise Refused(f"slurm_source: is not set, so there is nothing to build.{also}")

        playing = set(task_vars["ansible_play_hosts_all"])
        builders = list(groups.get(BUILDERS) or controllers[:1])
        if purpose == "cluster" and not source.needs_builder:
            builders = []
        elif purpose != "cluster" and not playing.intersection(builders):
            raise Refused(f"{BUILDERS}: no host of this group, or else no controller, is in this run.")
        for host in builders:
            requests[host] = {**requests.get(host, {"roles": [], "resolve": []}), "builder": True}
        listed = {
            host: {"ansible_host": found.own[host].get("ansible_host", host), "in_run": host in playing}
            for host in builders
        }
        store.put("run", "builders", listed)
        for host, request in requests.items():
            store.put("request", host, request)
        store.put("stage", "survey", [host for host in requests if host in playing])
        store.put("shared", "outside", [host for host in requests if host not in playing])
        return {"changed": False}

    def _read_cluster(self, found: settings.Collector, task_vars: dict[str, Any]) -> intent.Intent:
        # No variable tells which groups are another's children.
        compute = task_vars["hostvars"]._inventory.groups.get("slurm_compute")
        children = {group.name for group in compute.child_groups} if compute else set()
        partitions = sorted(children - {*intent.GROUPS, BUILDERS, intent.MANAGERS})
        playing = task_vars["ansible_play_hosts_all"]
        wanted = intent.build(found.settings, found.own, task_vars["groups"], partitions, playing)
        if wanted.settings["slurm_munge_key"] and wanted.settings["slurm_configure_munge"]:
            key = self._read_key(
                local_files.find(task_vars, "slurm_munge_key", wanted.settings["slurm_munge_key"])
            )
            store.put("run", "munge_key", base64.b64encode(key).decode())
        store.put("run", "intent", wanted.to_json())
        store.put("stage", "members", wanted.in_run)
        store.put("shared", "primary", wanted.controllers[0])
        return wanted

    def _read_key(self, path: Path) -> bytes:
        try:
            # This decrypts a file that ansible-vault has encrypted.
            key = Path(self._loader.get_real_file(str(path))).read_bytes()
        except AnsibleError as error:
            raise Refused(f"slurm_munge_key: {error.message}") from None
        if len(key) not in KEY_BYTES:
            raise Refused(
                f"slurm_munge_key: {path} has {len(key)} bytes, and a key has from 32 bytes to 1 MiB."
            )
        return key
