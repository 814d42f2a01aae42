"""A site on paper. Ansible reads its inventory, Weft's own actions take it in, and the surveys are made up.

No task runs and no connection exists, so no host of an example is ever contacted.
"""

import hashlib
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import yaml
from ansible import constants
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.task import Task
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.weft.hpc.plugins.module_utils._cluster import platforms
from ansible_collections.weft.hpc.plugins.module_utils._packages import bundle, repository
from ansible_collections.weft.hpc.plugins.module_utils._rdma.capture.wanted import RELEASES
from ansible_collections.weft.hpc.plugins.module_utils._rdma.ports import Port
from ansible_collections.weft.hpc.plugins.plugin_utils import settings, store

from ..module_utils.cluster.conftest import PUBLIC_KEY, Cluster
from ..module_utils.cluster.fabric.conftest import GOOD
from .pages import Wrong

# Every part is on, since a part that is off does not read its variables. The names are those of the manual.
HOSTS = """
[slurm_controllers]
head
[slurm_compute:children]
cpu
compute
[cpu]
c[001:002]
[compute]
n[1:2]
n[17:18]
[subnet_managers]
head
[monitoring]
head
[nfs_servers]
store1
[file_servers]
store1
"""
CLASSES = ("bulk", "latency", "storage", "mpi")
# Stands for any tarball, patch, program or script.
ANY_FILE = "#!/bin/sh\n"
CHECKSUM = hashlib.sha256(ANY_FILE.encode()).hexdigest()
VARIABLES = {
    "rdma_traffic_classes": {name: {"service_level": level} for level, name in enumerate(CLASSES)},
    "grafana_repository": "https://mirror.example.org/grafana",
    "checksum_of_that_file": CHECKSUM,
    "vault_mail_password": "a password",
    "vault_registry_password": "a password",
}
FILES = {
    "site.ini": HOSTS,
    "site.yml": yaml.safe_dump({"all": {"vars": VARIABLES}}),
    "keys/ada.pub": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43 + " ada\n",
    "files/site-packages.asc": PUBLIC_KEY,
    **dict.fromkeys(("slurm-24.11.5.tar.bz2", "patches/CVE-2025-43904.patch"), ANY_FILE),
    **dict.fromkeys(("hooks/check-scratch.sh", "files/slurm-exporter"), ANY_FILE),
    **dict.fromkeys(("libpcap_1.10.3.orig.tar.gz", "tcpdump_4.99.3.orig.tar.gz"), ANY_FILE),
}
SITE = ("site.ini", "site.yml")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def furnish():
    """Put the site, and the files that examples name, in the current folder."""
    constants.DEFAULT_LOCAL_TMP = str(Path.cwd())
    write(FILES)
    # The stand-ins take the place of the tarballs of libpcap and tcpdump.
    RELEASES.update({name: (version, CHECKSUM) for name, (version, _) in RELEASES.items()})
    # Reading every role's argument spec again would be half of each example's time.
    settings.Collector = partial(settings.Collector, known=settings.specs())
    packed = Cluster()
    packed.folder = Path.cwd()
    packed.use_bundle()
    held = bundle.manifest(Path("bundle.tar"))["repositories"]
    for label, entry in held.items():
        members = {repository.DETAILS: json.dumps(entry["details"]), repository.KEY: PUBLIC_KEY}
        bundle.save(Path(label), {f"{entry['name']}/{name}": text.encode() for name, text in members.items()})
    bundle.write(Path("weft-bundle.tar"), Path(__file__).parents[3], {label: Path(label) for label in held})


class Run:
    """What a playbook knows before its first task."""

    def __init__(self, sources, extra=None, limit=None):
        self.loader = DataLoader()
        sources = [source if "," in source else str(Path(source).absolute()) for source in sources]
        self.inventory = InventoryManager(self.loader, sources, parse=False)
        for source in sources:
            if not self.inventory.parse_source(source):
                raise Wrong(f"Ansible cannot read the inventory {source}.")
        self.inventory.reconcile_inventory()
        self.inventory.subset(limit)
        manager = VariableManager(self.loader, self.inventory)
        manager._extra_vars = extra or {}
        hosts = self.inventory.get_hosts()
        if not hosts:
            raise Wrong(f"The inventory has no host{f' within {limit}' if limit else ''}.")
        hostvars = HostVars(self.inventory, manager, self.loader)
        self.variables = {
            **manager.get_vars(host=hosts[0]),
            "hostvars": hostvars,
            "ansible_play_hosts_all": [host.name for host in hosts],
            "ansible_limit": limit,
        }
        self.warnings = []

    def action(self, plugin):
        templar = Templar(self.loader, self.variables)
        made = plugin.ActionModule(Task(), SimpleNamespace(), None, self.loader, templar)
        made.warn = self.warnings.extend
        return made

    def act(self, plugin, **arguments):
        self.action(plugin).act(arguments, self.variables)

    def survey(self):
        """Each host has Debian 13 with Slurm, a GPU and an InfiniBand port, and nothing is configured."""
        made = Cluster(compute=list(self.inventory.hosts), controllers=())
        for number, (host, survey) in enumerate(made.surveys.items(), 1):
            request = store.get("request", host)
            if request is None:
                continue
            port = Port.from_json({**GOOD, "device": "mlx5_1", "guid": f"0x{number:016x}"})
            gpu = {"vendor": "nvidia", "type": "a100", "file": "/dev/nvidia0", "socket": 0}
            survey["node"].update(rdma=[asdict(port)], gpus=[gpu])
            monitoring = platforms.find(survey["system"]).monitoring
            survey["packages"].update({name: "1" for part, name in monitoring.items() if part != "grafana"})
            survey["resolved"] = {name: ["192.0.2.1"] for name in request["resolve"]}
            survey["pam"] = {"block": None, "session": [], "problem": None, "settled": True, "logins": []}
            if request.get("subnet_manager"):
                fresh = {"installed": False, "tools": True, "managed": False}
                survey["opensm"] = {**fresh, "processes": [], "files": {}, "managers": {}}
            store.put("survey", host, survey)

    def settle(self):
        """Leave the controller's survey as it is after the plan was carried out."""
        primary = store.get("shared", "primary")
        survey = store.get("survey", primary)
        records = {name: store.get("shared", name)["content"] for name in ("accepted", "applied")}
        survey["controller"].update(records, files=store.get("shared", "files"), has_state=True, active=True)
        store.put("survey", primary, survey)
