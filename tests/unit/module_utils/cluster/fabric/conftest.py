"""The cluster on paper, with adapters that are cabled to leaf switches under one spine."""

from dataclasses import asdict

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import health
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon.spec import from_arguments
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.memory import Memory
from ansible_collections.weft.hpc.plugins.module_utils._rdma.fabric.model import End, Fabric, Link, Switch
from ansible_collections.weft.hpc.plugins.module_utils._rdma.ports import Port

GOOD = {
    **{"port": 1, "link_layer": "InfiniBand", "state": "ACTIVE", "phys_state": "LinkUp", "model": "MT4123"},
    **{"rate_gbps": 100.0, "width": "4X", "lid": 7, "sm_lid": 1, "netdev": "ib0", "mtu": 2044},
    **{"pcie_gts": 16.0, "pcie_max_gts": 16.0, "pcie_width": 16, "pcie_max_width": 16},
}


class Site:
    def __init__(self, cluster, a_leaf=2):
        self.cluster, self.a_leaf, self.count = cluster, a_leaf, 0
        self.nodes = list(cluster.groups["slurm_compute"])
        for node in self.nodes:
            self.fit(node)

    def ports(self, host):
        return self.cluster.surveys[host]["node"]["rdma"]

    def fit(self, host, device="mlx5_0", **changes):
        self.count += 1
        given = {**GOOD, "device": device, "guid": f"0x{self.count:016x}", **changes}
        self.ports(host).append(asdict(Port.from_json(given)))

    def pull(self, host):
        self.ports(host)[0].update(state="DOWN", phys_state="Polling", rate_gbps=10.0)

    def read(self, without=()):
        """Give the run what fabric_info would find."""
        switches, links = {}, []

        def switch(number, port):
            guid, name = f"0x5{number:015x}", f"leaf{number}" if number else "spine"
            switches[guid] = Switch(guid, name, number + 1, 40, 1 if number else 2)
            return End("switch", guid, name, port, guid)

        for index, node in enumerate(self.nodes):
            leaf, socket = divmod(index, self.a_leaf)
            if not socket:
                links.append(Link(switch(0, leaf + 1), switch(leaf + 1, 40), "4X", "EDR"))
            if node not in without:
                guid = self.ports(node)[0]["guid"]
                adapter = End("adapter", guid, "MT4123 ConnectX6", 1, guid)
                links.append(Link(adapter, switch(leaf + 1, socket + 1), "4X", "EDR"))
        found = Fabric(list(switches.values()), [], links).to_json()
        self.cluster.fabric = {**found, "problems": [], "memory": Memory(links).to_json()}

    def run(self):
        """A whole site.yml. The next run has not read the fabric yet."""
        self.read()
        made = self.cluster.converge()
        if made.shared["fabric_memory"]:
            self.cluster.surveys["ctl"]["controller"]["fabric"] = made.shared["fabric_memory"]["content"]
        for host in made.stages["health"]:
            files = [made.shared["health"]["program"], *made.hosts[host]["health"]["files"]]
            spec = from_arguments({"name": health.NAME, "service": False, "files": files})[0]
            self.cluster.surveys[host]["daemons"][health.NAME] = {"digest": spec.digest}
        self.cluster.fabric = None
        return made


@pytest.fixture
def site(build):
    return Site(build(compute=("n1", "n2", "n3", "n4")))
