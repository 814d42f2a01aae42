"""A host's RDMA ports, as sysfs shows them. What a driver does not tell is None."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._host.sysfs import Tree

_DEVICES = "sys/class/infiniband"


@dataclass(frozen=True)
class Port:
    device: str
    port: int
    link_layer: str | None
    state: str | None
    phys_state: str | None
    rate_gbps: float | None
    width: str | None
    guid: str | None
    lid: int | None
    netdev: str | None
    numa_node: int | None


def read(tree: Tree) -> list[Port]:
    return [
        _port(tree, device, int(number))
        for device in tree.names(_DEVICES)
        for number in tree.names(f"{_DEVICES}/{device}/ports")
        if number.isdecimal()
    ]


def _port(tree: Tree, device: str, number: int) -> Port:
    folder = f"{_DEVICES}/{device}/ports/{number}"
    rate = tree.text(f"{folder}/rate")
    gbps, width = re.match(r"([0-9]{1,6}(?:\.[0-9]+)?) Gb/s", rate), re.search(r"\(([0-9]+X)", rate)
    netdev = _netdev(tree, device, number)
    numa_node = tree.number(f"{_DEVICES}/{device}/device/numa_node")
    if numa_node is None and netdev:
        numa_node = tree.number(f"sys/class/net/{netdev}/device/numa_node")
    return Port(
        device=device,
        port=number,
        link_layer=tree.text(f"{folder}/link_layer") or None,
        state=_label(tree.text(f"{folder}/state")),
        phys_state=_label(tree.text(f"{folder}/phys_state")),
        rate_gbps=float(gbps[1]) if gbps else None,
        width=width[1] if width else None,
        guid=_guid(tree.text(f"{folder}/gids/0")),
        lid=tree.number(f"{folder}/lid", 0),
        netdev=netdev,
        numa_node=None if numa_node == -1 else numa_node,
    )


def _label(text: str) -> str | None:
    """ACTIVE, from "4: ACTIVE"."""
    return text.rpartition(":")[2].strip() or None


def _guid(gid: str) -> str | None:
    """A port's GUID is the lower half of its first GID."""
    if not re.fullmatch("[0-9a-f]{4}(:[0-9a-f]{4}){7}", gid):
        return None
    digits = gid.replace(":", "")[16:]
    return f"0x{digits}" if int(digits, 16) else None


def _netdev(tree: Tree, device: str, number: int) -> str | None:
    folder = f"{_DEVICES}/{device}"
    # RoCE names the interface behind each GID, and Soft-RoCE names its parent.
    named = tree.text(f"{folder}/ports/{number}/gid_attrs/ndevs/0") or tree.text(f"{folder}/parent")
    if named:
        return named
    # IPoIB has one interface a port, and one more, which has a parent, for each partition.
    for name in tree.names(f"{folder}/device/net"):
        interface = f"{folder}/device/net/{name}"
        index = tree.number(f"{interface}/dev_port") or tree.number(f"{interface}/dev_id", 16) or 0
        if index == number - 1 and not tree.exists(f"{interface}/parent"):
            return name
    return None
