"""The fabric's adapters, switches and cables: a fat tree of two leaves and two spines."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..hosts import cluster
from ..system import LabError

# Also in the scripts under files/fabric.
ADDRESS = "10.89.77.2"
DEVICE = "ibsim0"
HEALTHY = "4xEDR"
# PortInfo's LinkWidthEnabled, and LinkSpeedExtEnabled at either end. ibsim cannot switch the
# extended speeds off, but falls back to QDR when the ends have none in common.
RATES = {HEALTHY: (3, (3, 3)), "1xEDR": (1, (3, 3)), "4xQDR": (3, (1, 2))}
FACTORY_DESCRIPTION = "MT4115 ConnectX4 Mellanox Technologies"
LEAVES, SPINES = ("leaf1", "leaf2"), ("spine1", "spine2")


class End(NamedTuple):
    node: str
    port: int

    def __str__(self) -> str:
        return f'"{self.node}"[{self.port}]'


class Cable(NamedTuple):
    lower: End
    upper: End


@dataclass(frozen=True)
class Node:
    name: str
    description: str
    guid: int
    ports: int


class Layout:
    def __init__(self, nodes: int) -> None:
        self.hosts = [host.name for host in cluster(nodes)]
        size = 36 if nodes <= 35 else 72
        descriptions = {"n2": FACTORY_DESCRIPTION, "storage1": "storage1 mlx5_0"}
        self.adapters = {
            name: Node(name, descriptions.get(name, f"{name} {DEVICE}"), 0x0002C90300A00000 + 16 * index, 1)
            for index, name in enumerate(["storage1", *self.hosts])
        }
        self.switches = {
            name: Node(name, name, 0x0002C90300B00000 + 16 * index, size)
            for index, name in enumerate([*LEAVES, *SPINES], 1)
        }
        self.cables = [Cable(End("storage1", 1), End("leaf2", size - 2))]
        for number, (leaf, hosts) in enumerate(zip(LEAVES, (self.hosts[:3], self.hosts[3:])), 1):
            self.cables += [Cable(End(host, 1), End(leaf, port)) for port, host in enumerate(hosts, 1)]
            self.cables += [
                Cable(End(leaf, port), End(spine, number)) for port, spine in enumerate(SPINES, size - 1)
            ]

    def find(self, place: str) -> dict[End, Cable]:
        """The cabled ports that NAME or NAME:PORT means."""
        name, colon, port = place.partition(":")
        ends = {end: cable for cable in self.cables for end in cable if end.node == name}
        if not ends:
            names = " ".join([*self.adapters, *self.switches])
            raise LabError(f"the fabric has no {name!r}. It has: {names}")
        chosen = {end: cable for end, cable in ends.items() if not colon or str(end.port) == port}
        if not chosen:
            ports = " ".join(str(end.port) for end in sorted(ends))
            raise LabError(f"{name} has no cable in port {port!r}. Its cabled ports are: {ports}")
        return chosen

    def net_file(self) -> str:
        width, (extended, _) = RATES[HEALTHY]
        lines = []
        for kind, key, nodes in (("Hca", "caguid", self.adapters), ("Switch", "switchguid", self.switches)):
            for node in nodes.values():
                lines += ["vendid=0x2c9", f"{key}={node.guid:#x}"]
                lines.append(f'{kind} {node.ports} "{node.name}" # "{node.description}"')
                for end, (lower, upper) in sorted(self.find(node.name).items()):
                    lines.append(
                        f"[{end.port}] {upper if end == lower else lower} w={width} s=7 e={extended}"
                    )
                lines.append("")
        return "\n".join(lines) + "\n"
