"""From the view of the cluster to the fabric's context, with each host's accepted ports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..._rdma.ports import ETHERNET, Port
from ..supply import Supply
from ..view import View
from .context import Context, Entry


def context(view: View) -> Context:
    """With the accepted ports, which a link that goes bad does not change."""
    intent, surveys = view.intent, {**view.managers, **view.surveys}
    outsiders = [h for h in intent.fabric.managers_in_run if h in surveys and h not in intent.hosts]
    reached = [*view.reached, *outsiders]
    hardware = {host: record["hardware"] for host, record in view.records.items() if record["hardware"]}

    fresh = {*reached, *(host for host in surveys if host not in view.stored_ports)}
    ports = {}
    for host in dict.fromkeys([*intent.hosts, *intent.fabric.managers]):
        ports[host] = view.stored_ports.get(host, [])
        if host in fresh:
            accept = intent.hosts[host].accept_hardware if host in intent.hosts else True
            ports[host] = merge([] if accept else ports[host], surveys[host]["node"]["rdma"])

    def install(host: str, names: Sequence[str]) -> Entry:
        return Supply(view.builders, surveys[host]).install_others(names)

    return Context(
        settings=intent.settings,
        own=intent.fabric.own,
        groups=intent.fabric.groups,
        surveys=surveys,
        reached=reached,
        managers=intent.fabric.managers,
        nodes={host: view.node(host) for host in intent.having("exec") if host in hardware},
        hardware=hardware,
        ports={host: own for host, own in ports.items() if own},
        running_jobs=view.controller["jobs"] or any(survey["runs_jobs"] for survey in surveys.values()),
        install=install,
    )


def as_now(known: Context) -> Context:
    """With the ports as they are today. One that cannot be seen counts as down, and keeps its GUID."""
    ports = {}
    for host, accepted in known.ports.items():
        seen = known.surveys[host]["node"]["rdma"] if host in known.surveys else []
        guids = {port["guid"] for port in seen}
        ports[host] = [*seen, *({**port, "state": "DOWN"} for port in accepted if port["guid"] not in guids)]
    return replace(known, ports=ports)


def merge(old: Sequence[Mapping[str, Any]], seen: Sequence[Mapping[str, Any]]) -> list[Entry]:
    """Take what a host has gained. A port, a link or a rate that it has lost stays on record."""
    before, now = ([_lasting(Port.from_json(record)) for record in records] for records in (old, seen))
    same = {(port.name, port.guid, port.link_layer): port for port in before}
    merged = [max(port, same.get((port.name, port.guid, port.link_layer), port), key=_worth) for port in now]
    # With as many ports as before, a name or a GUID that is gone was renamed or replaced.
    if len(now) < len(before):
        names, guids = {port.name for port in now}, {port.guid for port in now if port.guid}
        merged += [port for port in before if port.name not in names and port.guid not in guids]
    return [asdict(port) for port in sorted(merged, key=lambda port: (port.device, port.port))]


def _worth(port: Port) -> tuple[bool, float]:
    return port.has_link, (port.rate_gbps or 0) if port.has_link else 0


def _lasting(port: Port) -> Port:
    """Without what a subnet manager or IPoIB sets, which would rewrite the record from run to run."""
    port = replace(port, state="ACTIVE" if port.has_link else "DOWN", phys_state=None)
    port = replace(port, lid=None, sm_lid=None, usable_gid=None)
    return port if port.link_layer == ETHERNET else replace(port, netdev=None, mtu=None)
