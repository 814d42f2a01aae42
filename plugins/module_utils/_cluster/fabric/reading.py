"""Where the fabric is read from, what its adapters are called, and the topology.conf that follows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..._errors import Refused
from ..._rdma.fabric import names as places_of
from ..._rdma.fabric import topology
from ..._rdma.fabric.memory import FORMAT, Memory
from ..._rdma.fabric.model import ADAPTER, SWITCH, Fabric
from ..._rdma.ports import INFINIBAND, Port
from .. import paths
from ..naming import short
from ..variables import given
from ..view import View
from .context import Context, Entry


def reader(known: Context) -> Entry | None:
    """A host and its port. Hosts may be on several subnets, so the choice goes by the accepted ports.

    It must follow neither a pulled cable nor --limit.
    """
    cabled = {host: own for host, ports in known.ports.items() if (own := _linked(ports))}
    asked = known.settings["rdma_fabric_port"]
    names = sorted({port.name for ports in cabled.values() for port in ports})
    if asked and names and not any(asked in (name, name.partition("/")[0]) for name in names):
        raise Refused(
            f"rdma_fabric_port: no host has an InfiniBand link on {asked}. Use one of {', '.join(names)}."
        )
    voters = [host for host in known.nodes if host in cabled] or list(cabled)
    usual = Counter(cabled[host][0].name for host in voters)
    wanted = asked or next((name for name, _ in usual.most_common(1)), None)
    on_fabric = {*known.managers, *voters}
    choices = []
    for host in dict.fromkeys([*known.managers, *known.nodes, *known.surveys]):
        if host in cabled and host in known.surveys:
            named = [port for port in cabled[host] if wanted in (port.name, port.device)]
            # Another model of adapter has another name.
            port = next(iter(named or ([] if asked or host not in on_fabric else cabled[host])), None)
            seen = _linked(known.surveys[host]["node"]["rdma"])
            choices += [(host, now, not named) for now in seen if port and now.guid == port.guid]
    if not choices:
        return None
    host, port, _ = min(choices, key=lambda choice: (choice[2], not has_tools(known, choice[0])))
    return {"host": host, "device": port.device, "port": port.port}


def has_tools(known: Context, host: str) -> bool:
    """As far as packages tell. A vendor stack brings its own."""
    survey = known.surveys[host]
    return "infiniband-diags" in survey["packages"] or bool((survey.get("rdma") or {}).get("vendor"))


def is_cabled(known: Context) -> bool:
    """Whether any host has ever had an InfiniBand link."""
    return any(map(_linked, known.ports.values()))


def _linked(records: Sequence[Mapping[str, Any]]) -> list[Port]:
    return [port for port in map(Port.from_json, records) if port.link_layer == INFINIBAND and port.has_link]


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
    return _stored(view)[0]


def _stored(view: View) -> tuple[dict[str, Any] | None, Memory]:
    found = None
    try:
        found = json.loads(view.controller["fabric"] or "null")
        if found is None or (found and isinstance(found, dict)):
            return found, Memory.from_json(found)
    except (ValueError, RecursionError, Refused):
        pass
    newer = isinstance(found, dict) and isinstance(found.get("format"), int) and found["format"] > FORMAT
    fault = "is from a newer Weft. Use that release, or delete" if newer else "is damaged. Delete"
    raise Refused(f"{view.primary}: {paths.FABRIC} {fault} it to start from the fabric as it is.")


def memory_file(view: View, remembered: Mapping[str, Any]) -> Entry | None:
    """The file for the controllers, unless they all have it."""
    text = json.dumps(remembered, indent=1, sort_keys=True) + "\n"
    held = [view.surveys[c]["controller"]["fabric"] for c in view.intent.controllers if c in view.surveys]
    return None if all(each == text for each in held) else {"path": paths.FABRIC, "content": text}


def far_ends(view: View, known: Context) -> dict[str, dict[str, str]]:
    """For each host and port, the switch port at the other end of its cable, as last seen."""
    try:
        cables = (Memory.from_json(view.fabric["memory"]) if view.fabric else _stored(view)[1]).cables
    except Refused:
        # Reading the fabric will say so.
        return {}
    labels = places_of.switches({e.guid: e.description for c in cables for e in c.ends if e.kind == SWITCH})
    places = {
        a.port_guid: places_of.end(b, labels, None)
        for a, b, *_ in cables
        if (a.kind, b.kind) == (ADAPTER, SWITCH)
    }
    return {
        host: {port.name: places[port.guid] for port in map(Port.from_json, ports) if port.guid in places}
        for host, ports in known.ports.items()
    }


def derives_topology(view: View, known: Context) -> bool:
    config = view.intent.settings["slurm_config"]
    plugin = own_plugin(view)
    is_tree = plugin is None or plugin.endswith("tree")
    if not view.intent.settings["rdma_topology"] or not is_tree or _has_unlisted_nodes(config):
        return False
    on_fabric = any(p["link_layer"] == INFINIBAND for host in known.nodes for p in known.ports.get(host, ()))
    # An admin's topology/tree needs a file even if the fabric cannot be read.
    wanted = plugin or (view.fabric and view.fabric["switches"]) or _previous(view)
    return bool(on_fabric and wanted and not view.controller["topology_by_hand"])


def own_plugin(view: View) -> str | None:
    """The admin's TopologyPlugin: empty if they have switched it off, and None if they do not name it."""
    config = view.intent.settings["slurm_config"]
    named = any(str(key).lower() == "topologyplugin" for key in config)
    return str(given(config, "TopologyPlugin") or "").lower() if named else None


def topology_conf(view: View, known: Context, nodes: Sequence[str]) -> tuple[str | None, list[str]]:
    """The text, if Weft has one. Until this run has read the fabric, the nodes keep their places."""
    config, previous, fabric = view.intent.settings["slurm_config"], _previous(view), view.fabric
    if not derives_topology(view, known):
        # slurmctld would not start without the file. An included file may name the plugin too.
        plugin = own_plugin(view)
        needed = given(config, "Include") if plugin is None else plugin.endswith("tree")
        if not previous or not needed:
            return None, []
        if _has_unlisted_nodes(config):
            return previous, []
        fabric = None
    found = Fabric.from_json(fabric) if fabric else Fabric()
    text, warnings = topology.render(found, nodes=nodes, previous=previous, **names(view, known))
    return text, warnings if fabric else []


def _previous(view: View) -> str | None:
    """The survey leaves out a topology.conf that Weft did not write."""
    text: str | None = view.controller["files"].get("topology.conf")
    return text


def _has_unlisted_nodes(config: Mapping[str, Any]) -> bool:
    """A node that topology.conf lacks gets no job with others, and these bring nodes that we cannot list."""
    return bool(given(config, "Include") or given(config, "MaxNodeCount"))
