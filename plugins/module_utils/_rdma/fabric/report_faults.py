"""Joining what the fabric saw and what each host saw into one fault a cable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._slurm.hostlist import natural_key
from . import report_names
from .model import plain
from .report_names import End, cable_key, end_name

Port = Mapping[str, Any]


@dataclass
class Fault:
    """`ends` starts with an adapter's, and is empty if the fabric does not show the cable."""

    ends: tuple[End, ...] = ()
    problem: Mapping[str, Any] | None = None
    ports: list[tuple[str, Port]] = field(default_factory=list)


class Survey:
    """The fabric's cables, and whose they are."""

    def __init__(
        self, fabric: Mapping[str, Any], ports: Mapping[str, Sequence[Port]], nodes: Mapping[str, str]
    ) -> None:
        self.fabric, self.ports = fabric, ports
        self.hosts = self._hosts(nodes)
        self.labels = report_names.labels(fabric, self.hosts)
        self._by_guid: dict[str, tuple[End, End]] = {}
        self._by_number: dict[tuple[str, int], dict[str, tuple[End, End]]] = defaultdict(dict)
        for cable in (*fabric["links"], *fabric["problems"]):
            for near, far in ((cable["a"], cable["b"]), (cable["b"], cable["a"])):
                if near["kind"] == "adapter" and near.get("port_guid"):
                    self._by_guid[near["port_guid"]] = near, far
                if host := self.hosts.get(near["guid"]):
                    self._by_number[host, near["port"]][near["guid"]] = near, far

    def _hosts(self, nodes: Mapping[str, str]) -> dict[str, str]:
        """Each adapter's host, by its name in the inventory where it has one."""
        named = {adapter["guid"]: adapter["host"] for adapter in self.fabric["adapters"] if adapter["host"]}
        for problem in self.fabric["problems"]:
            adapters = [end for end in (problem["a"], problem["b"]) if end["kind"] == "adapter"]
            if len(adapters) == len(problem["hosts"]) == 1:
                named.setdefault(adapters[0]["guid"], problem["hosts"][0])
        listed = {node: host for host, node in nodes.items()}
        hosts = {guid: listed.get(name, name) for guid, name in named.items()}
        owners = {port["guid"]: host for host, own in self.ports.items() for port in own if port.get("guid")}
        for cable in (*self.fabric["links"], *self.fabric["problems"]):
            for end in (cable["a"], cable["b"]):
                if end["kind"] == "adapter" and end.get("port_guid") in owners:
                    hosts[end["guid"]] = owners[end["port_guid"]]
        return hosts

    def cable(self, host: str, port: Port) -> tuple[End, ...]:
        """A port's own end and the far one. Nothing, rather than a guess that sends someone astray."""
        if port.get("link_layer") == "Ethernet":
            return ()
        if port.get("guid"):
            return self._by_guid.get(port["guid"], ())
        candidates = list(self._by_number.get((host, port["port"]), {}).values())
        devices = {other["device"] for other in self.ports[host] if other.get("link_layer") != "Ethernet"}
        if len(candidates) > 1 or len(devices) > 1:
            candidates = [ends for ends in candidates if port["device"] in ends[0]["description"].split()]
        return candidates[0] if len(candidates) == 1 else ()

    def faults(self) -> list[Fault]:
        """Cables between switches come first, as they slow many hosts."""
        by_cable: dict[object, Fault] = {}
        for problem in self.fabric["problems"]:
            ends = sorted(
                (problem["a"], problem["b"]),
                key=lambda end: (end["kind"] == "switch", natural_key(self.labels[end["guid"]])),
            )
            by_cable[cable_key(problem)] = Fault(tuple(ends), problem)
        for host in sorted(self.ports, key=natural_key):
            for port in self.ports[host]:
                found = self.cable(host, port)
                key = cable_key({"a": found[0], "b": found[1]}) if found else (host, port_name(port))
                if not port["ok"] or key in by_cable:
                    by_cable.setdefault(key, Fault(found)).ports.append((host, port))
        return sorted(by_cable.values(), key=lambda f: (bool(self.hosts_of(f)), natural_key(self.place(f))))

    def hosts_of(self, fault: Fault) -> list[str]:
        on_cable = [self.hosts[end["guid"]] for end in fault.ends if end["guid"] in self.hosts]
        return list(dict.fromkeys([host for host, _ in fault.ports] + on_cable * bool(fault.problem)))

    def place(self, fault: Fault) -> str:
        for host, port in fault.ports:
            if not fault.ends or self.cable(host, port)[0]["guid"] == fault.ends[0]["guid"]:
                return plain(f"{host} {port_name(port)}")
        return end_name(fault.ends[0], self.labels, self.hosts)

    def far_end(self, fault: Fault) -> str | None:
        return end_name(fault.ends[1], self.labels, self.hosts) if fault.ends else None


def port_name(port: Port) -> str:
    return f"{port['device']}/{port['port']}"
