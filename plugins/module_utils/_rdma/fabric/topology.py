"""topology.conf for Slurm's topology/tree, from the fabric and from the last such file.

Switches that serve the same nodes become one Slurm switch, so the result is a true tree. The last file
is the memory: a cable that is missing today takes nothing away from it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._errors import Refused
from ..._slurm import hostlist
from ..._slurm.values import HEADER
from .model import ADAPTER, Fabric, levels, neighbours, switch_name
from .owners import Owners

TOP, UNPLACED = "top", "unplaced"
# Slurm takes switch names of up to 64 characters, and a tree of about 20 levels.
LONGEST_NAME = 32
HIGHEST_LEVEL = 9

_STANDS_FOR = re.compile(r"# (\S+) stands for((?: 0x[0-9a-f]{16})+)")
_UPPER = re.compile(r"level([2-9])-")
_LEAF_NAME = re.compile(r"[\w.-]{1,57}", re.ASCII)


@dataclass(eq=False)
class _Leaf:
    name: str = ""
    guids: set[str] = field(default_factory=set)
    nodes: list[str] = field(default_factory=list)


@dataclass
class _Previous:
    leaves: list[_Leaf] = field(default_factory=list)
    homes: dict[str, _Leaf] = field(default_factory=dict)
    # The level of each upper switch, and the leaves below it.
    uppers: list[tuple[int, list[_Leaf]]] = field(default_factory=list)


def render(
    fabric: Fabric,
    hosts: Mapping[str, Any],
    aliases: Mapping[str, str],
    nodes: Iterable[str] | None,
    previous: str | None,
) -> tuple[str, list[str]]:
    """The text and warnings. Without `nodes`, every host on the fabric or in `previous` is a node."""
    given = None if nodes is None else list(nodes)
    warnings: list[str] = []
    past = _read(previous or "", warnings)
    rails = _rails(fabric, Owners(hosts, aliases, given or ()))
    names = sorted({*rails, *past.homes} if given is None else set(given))
    if not names:
        return f"{HEADER}\n", [
            *warnings,
            "topology.conf is empty, because no adapter belongs to a known host.",
        ]

    leaves = _place({name: frozenset(rails[name]) for name in names if name in rails}, past)
    unplaced = _keep_absent([name for name in names if name not in rails], leaves, past)
    leaves = [leaf for leaf in leaves if leaf.nodes]
    _name(leaves, fabric)
    leaves.sort(key=lambda leaf: hostlist.natural_key(leaf.name))

    lines = [HEADER]
    for leaf in leaves:
        if leaf.guids:
            lines.append(f"# {leaf.name} stands for {' '.join(sorted(leaf.guids))}")
        lines.append(f"SwitchName={leaf.name} Nodes={hostlist.fold(leaf.nodes)}")
    uppers, roots = _join(leaves, fabric, past)
    lines += uppers
    if unplaced:
        lines.append(f"SwitchName={UNPLACED} Nodes={hostlist.fold(unplaced)}")
        roots.append(UNPLACED)
        warnings.append(
            f"{hostlist.fold(unplaced)}: never seen on the fabric, so under the switch '{UNPLACED}' in "
            "topology.conf. A node moves to its leaf in the first run that finds its adapter."
        )
    if len(roots) > 1:
        # Slurm starts no job across nodes that have no switch in common.
        lines.append(f"SwitchName={TOP} Switches={hostlist.fold(roots)}")
    return "\n".join(lines) + "\n", warnings


def _read(text: str, warnings: list[str]) -> _Previous:
    past = _Previous()
    guids: dict[str, list[str]] = {}
    below: dict[str, list[_Leaf]] = {}
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        if note := _STANDS_FOR.fullmatch(line.strip()):
            guids[note[1]] = note[2].split()
        words = (word.partition("=") for word in line.partition("#")[0].split())
        keys = {key.lower(): value for key, _, value in words}
        name = keys.get("switchname", "")
        try:
            nodes, children = (
                hostlist.expand(keys[key]) if keys.get(key) else [] for key in ("nodes", "switches")
            )
        except Refused as error:
            warnings.append(f"The previous topology.conf, line {number}, is ignored. {error}")
            continue
        if nodes and name != UNPLACED:
            leaf = _Leaf(name if _LEAF_NAME.fullmatch(name) else "", set(guids.get(name, ())))
            past.leaves.append(leaf)
            below[name] = [leaf]
            for node in nodes:
                past.homes.setdefault(node, leaf)
        elif upper := _UPPER.match(name):
            below[name] = list(dict.fromkeys(leaf for child in children for leaf in below.get(child, ())))
            past.uppers.append((int(upper[1]), below[name]))
    return past


def _rails(fabric: Fabric, owners: Owners) -> dict[str, set[str]]:
    """The switches of each host. A cable between two adapters counts as a switch."""
    found: dict[str, set[str]] = {}
    for link in fabric.links:
        for end in link.ends:
            host = owners.of_end(end)
            if host:
                found.setdefault(host, set()).add(link.b.port_guid if link.b.kind == ADAPTER else link.b.guid)
    return found


def _place(rails: Mapping[str, frozenset[str]], past: _Previous) -> list[_Leaf]:
    """Put each node on the leaf that has most of its rails."""
    moving: dict[frozenset[str], list[str]] = {}
    grown = []
    for node, switches in rails.items():
        home = past.homes.get(node)
        if home and home.guids and (switches <= home.guids or home.guids <= switches):
            home.nodes.append(node)
            grown.append((home, switches))
        else:
            moving.setdefault(switches, []).append(node)
    for home, switches in grown:
        home.guids |= switches

    leaves = list(past.leaves)
    serving: dict[str, list[_Leaf]] = {}
    for leaf in leaves:
        for guid in leaf.guids:
            serving.setdefault(guid, []).append(leaf)
    # The usual cabling goes first, so that a node with a missing or a stray cable joins it.
    for switches in sorted(moving, key=lambda each: (-len(moving[each]), -len(each), sorted(each))):
        shared = Counter(leaf for guid in sorted(switches) for leaf in serving.get(guid, ()))
        fitting = [leaf for leaf, count in shared.most_common(1) if 2 * count > len(switches)]
        if not fitting:
            leaves.append(_Leaf())
        leaf = fitting[0] if fitting else leaves[-1]
        for guid in switches - leaf.guids:
            serving.setdefault(guid, []).append(leaf)
        leaf.guids |= switches
        leaf.nodes += moving[switches]
    return leaves


def _keep_absent(absent: Sequence[str], leaves: Sequence[_Leaf], past: _Previous) -> list[str]:
    """Leave nodes that are down where they were. Returns those that never had a place."""
    # A hand-written leaf names no GUID, so its absent nodes follow their neighbours.
    followed: dict[_Leaf, _Leaf] = {}
    for leaf in leaves:
        for node in leaf.nodes:
            if node in past.homes and not past.homes[node].guids:
                followed.setdefault(past.homes[node], leaf)
    for node in absent:
        if node in past.homes:
            followed.get(past.homes[node], past.homes[node]).nodes.append(node)
    return [node for node in absent if node not in past.homes]


def _name(leaves: Sequence[_Leaf], fabric: Fabric) -> None:
    given = {
        switch.guid: re.sub(r"[^A-Za-z0-9_]+", "-", switch_name(switch.description))[:LONGEST_NAME].strip("-")
        for switch in fabric.switches
    }
    uses = Counter(given.values())
    taken = {TOP, UNPLACED}
    for leaf in sorted(leaves, key=lambda each: not each.name):
        options = [leaf.name]
        if not leaf.name or leaf.name in taken or _UPPER.match(leaf.name):
            guids = sorted(leaf.guids, key=lambda guid: (hostlist.natural_key(given.get(guid, "")), guid))
            options = [given[guid] for guid in guids if guid in given and uses[given[guid]] == 1]
            options += [f"{'switch' if guid in given else 'direct'}-{guid[2:]}" for guid in guids]
        free = (name for name in options if name and name not in taken and not _UPPER.match(name))
        leaf.name = next(free, "")
        number = len(taken)
        while not leaf.name or leaf.name in taken:
            leaf.name, number = f"leaf-{number}", number + 1
        taken.add(leaf.name)


class _Islands:
    """Disjoint sets."""

    def __init__(self) -> None:
        self._above: dict[object, object] = {}

    def find(self, item: object) -> object:
        above = self._above
        while above.setdefault(item, item) != item:
            above[item] = above[above[item]]
            item = above[item]
        return item

    def join(self, one: object, other: object) -> None:
        self._above[self.find(one)] = self.find(other)


def _join(leaves: Sequence[_Leaf], fabric: Fabric, past: _Previous) -> tuple[list[str], list[str]]:
    """The upper switches' lines, and the roots. Leaves share one at the level where they reach each other."""
    cabled = neighbours(fabric.links)
    level = levels((guid for leaf in leaves for guid in leaf.guids), cabled)
    joins: dict[int, list[tuple[object, object]]] = {
        2: [(leaf, guid) for leaf in leaves for guid in leaf.guids]
    }
    for guid in level:
        for other in cabled.get(guid, ()):
            joins.setdefault(max(2, level[guid], level[other]), []).append((guid, other))
    for height, below in past.uppers:
        joins.setdefault(height, []).extend((leaf, below[0]) for leaf in below)

    islands = _Islands()
    lines = []
    # Each root so far, by its first leaf.
    roots = {leaf: leaf.name for leaf in leaves}
    for height in range(2, HIGHEST_LEVEL + 1):
        for pair in joins.get(height, ()):
            islands.join(*pair)
        together: dict[object, list[_Leaf]] = {}
        for leaf in roots:
            together.setdefault(islands.find(leaf), []).append(leaf)
        for first, *others in together.values():
            if others:
                children = [roots[first], *map(roots.pop, others)]
                roots[first] = f"level{height}-{first.name}"
                lines.append(f"SwitchName={roots[first]} Switches={hostlist.fold(children)}")
    return lines, list(roots.values())
