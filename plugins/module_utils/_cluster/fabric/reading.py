"""Where the fabric is read from, what its adapters are called, and the topology.conf that follows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..._errors import Refused
from ..._rdma.fabric import topology
from ..._rdma.fabric.memory import Memory
from ..._rdma.fabric.model import ADAPTER, SWITCH, Fabric, switch_name
from ..._rdma.fabric.report_names import plain
from ..._rdma.ports import INFINIBAND, Port
from .. import paths
from ..naming import short
from ..variables import given
from ..view import View
from .context import Context, Entry


def reader(now: Context) -> Entry | None:
    """A host and its port. Hosts may be on several subnets, so the choice must not follow a pulled cable."""
    linked = {
        host: [port for port in map(Port.from_json, now.ports.get(host, ())) if _can_read(port)]
        for host in dict.fromkeys([*now.managers, *now.nodes, *now.surveys])
        if host in now.surveys
    }
    wanted = now.settings["rdma_fabric_port"]
    if wanted:
        every = (Port.from_json(port) for ports in now.ports.values() for port in ports)
        names = sorted({port.name for port in every if port.link_layer == INFINIBAND})
        if names and not any(wanted in (name, name.partition("/")[0]) for name in names):
            raise Refused(f"rdma_fabric_port: no host has {wanted}. Use one of {', '.join(names)}.")
    else:
        firsts = [ports[0].name for host, ports in linked.items() if ports and host in now.nodes]
        usual = Counter(firsts or [ports[0].name for ports in linked.values() if ports])
        wanted = next((name for name, _ in usual.most_common(1)), None)
    for host, ports in linked.items():
        for port in ports:
            if wanted in (port.name, port.device):
                return {"host": host, "device": port.device, "port": port.port}
    return None


def _can_read(port: Port) -> bool:
    return port.link_layer == INFINIBAND and port.has_link


def names(view: View, known: Context) -> dict[str, Any]:
    """fabric_info's `hosts` and `aliases`. A compute host goes by its name in Slurm."""
    hosts = {
        known.nodes.get(host, host): [port["guid"] for port in ports if port["guid"]]
        for host, ports in known.ports.items()
    }
    aliases = {}
    for host, record in view.records.items():
        for spelling in (short(record["hostname"]), record["hostname"]):
            aliases[spelling] = known.nodes.get(host, host)
    return {"hosts": hosts, "aliases": aliases}


def memory(view: View) -> dict[str, Any] | None:
    """What earlier readings left on the controller."""
    try:
        found = json.loads(view.controller["fabric"] or "null")
    except ValueError:
        found = ""
    if found is None or isinstance(found, dict):
        return found
    raise Refused(f"{view.primary}: {paths.FABRIC} is damaged. Delete it to start from the fabric as it is.")


def memory_file(view: View, remembered: Mapping[str, Any]) -> Entry | None:
    """The file for the controllers, unless they all have it."""
    text = json.dumps(remembered, indent=1, sort_keys=True) + "\n"
    held = [view.surveys[c]["controller"]["fabric"] for c in view.intent.controllers if c in view.surveys]
    return None if all(each == text for each in held) else {"path": paths.FABRIC, "content": text}


def far_ends(view: View, known: Context) -> dict[str, dict[str, str]]:
    """For each host and port, the switch port at the other end of its cable, as last seen."""
    try:
        cables = Memory.from_json(view.fabric["memory"] if view.fabric else memory(view)).cables
    except Refused:
        # Reading the fabric will say so.
        return {}
    places = {
        a.port_guid: f"{plain(switch_name(b.description) or f'switch {b.guid}')} port {b.port}"
        for a, b, *_ in cables
        if (a.kind, b.kind) == (ADAPTER, SWITCH)
    }
    return {
        host: {port.name: places[port.guid] for port in map(Port.from_json, ports) if port.guid in places}
        for host, ports in known.ports.items()
    }


def derives_topology(view: View, known: Context) -> bool:
    config = view.intent.settings["slurm_config"]
    keys = {str(key).lower() for key in config}
    plugin = str(given(config, "TopologyPlugin")).lower() if "topologyplugin" in keys else "tree"
    # A node that topology.conf lacks gets no job with others, and these two bring nodes that we cannot list.
    unlisted = given(config, "Include") or given(config, "MaxNodeCount")
    if not view.intent.settings["rdma_topology"] or not plugin.endswith("tree") or unlisted:
        return False
    on_fabric = any(p["link_layer"] == INFINIBAND for host in known.nodes for p in known.ports.get(host, ()))
    has_source = (view.fabric and view.fabric["switches"]) or "topology.conf" in view.controller["files"]
    return bool(on_fabric and has_source and not view.controller["topology_by_hand"])


def topology_conf(view: View, known: Context, nodes: Sequence[str]) -> tuple[str, list[str]]:
    """Until this run has read the fabric, the nodes keep their places, and nothing is warned of."""
    fabric = Fabric.from_json(view.fabric) if view.fabric else Fabric()
    previous = view.controller["files"].get("topology.conf")
    text, warnings = topology.render(fabric, nodes=nodes, previous=previous, **names(view, known))
    return text, warnings if view.fabric else []
