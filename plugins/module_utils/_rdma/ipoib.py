"""IPoIB addresses as the admin declares them, and the interface on which each belongs."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._errors import Refused, refuse_if

MOST = 64
DEFAULT_PKEY = 0xFFFF
FULL_MEMBER = 0x8000
# Above this, an interface must be in connected mode.
DATAGRAM_MTU = 4092

_KEYS = ("address", "interface", "port", "mtu", "pkey")
_INTERFACE = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,14}"


@dataclass(frozen=True)
class Address:
    address: str
    interface: str | None = None
    port: str | None = None
    mtu: int | None = None
    pkey: int | None = None

    @property
    def ip(self) -> str:
        return self.address.partition("/")[0]


@dataclass
class Link:
    """An interface that Weft sets up. With a pkey, it is a child of `parent`; without, it is `parent`."""

    name: str
    parent: str
    pkey: int | None = None
    mtu: int | None = None
    addresses: list[str] = field(default_factory=list)


def read(value: Any) -> list[Address]:
    """One host's `rdma_ipoib`."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise Refused("rdma_ipoib: this text is not JSON. Write the list in YAML.") from None
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    items = [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]
    if len(items) > MOST:
        raise Refused(f"rdma_ipoib: has {len(items)} addresses. Give a host at most {MOST}.")
    found: dict[str, Address] = {}
    problems = []
    for index, item in enumerate(items):
        place = f"rdma_ipoib[{index}]" if len(items) > 1 else "rdma_ipoib"
        try:
            address = _item(place, item if isinstance(item, Mapping) else {"address": item})
        except Refused as error:
            problems += error.problems
            continue
        if found.setdefault(address.ip, address) is not address:
            problems.append(f"{place}: {address.ip} is listed twice. Remove one.")
    refuse_if(problems)
    return list(found.values())


def _item(place: str, item: Mapping[Any, Any]) -> Address:
    problems = [
        f"{place}.{key}: there is no such key. Use {', '.join(_KEYS)}." for key in item if key not in _KEYS
    ]
    texts = {key: str(item[key]).strip() for key in _KEYS if item.get(key) is not None}
    address, interface, port = _cidr(texts.get("address", "")), texts.get("interface"), texts.get("port")
    mtu, pkey = _number(texts.get("mtu", "")), _number(texts.get("pkey", ""))

    def wrong(key: str, remedy: str) -> None:
        problems.append(f"{place}: the {key} {texts.get(key, '')!r:.80} will not do. {remedy}.")

    if not address:
        wrong("address", "Give a host's address with its prefix length, such as 10.20.0.17/16")
    if interface is not None and not re.fullmatch(_INTERFACE, interface):
        wrong("interface", "Give a name of at most 15 characters, such as ib0")
    if port is not None and not re.fullmatch(r"[A-Za-z][\w.-]{0,62}(/[1-9][0-9]{0,2})?", port, re.ASCII):
        wrong("port", "Give a device and its port, such as mlx5_0/1")
    if interface and port:
        problems.append(f"{place}: has both interface and port. Keep one.")
    least = 1280 if ":" in address else 252
    if "mtu" in texts and not least <= mtu <= 65520:
        wrong("mtu", f"Give {least} to 65520 bytes, such as 2044 or {DATAGRAM_MTU}")
    elif mtu == 4096:
        wrong("mtu", f"IPoIB's header takes 4 of the fabric's 4096 bytes: give {DATAGRAM_MTU}")
    if "pkey" in texts and not (pkey <= DEFAULT_PKEY and pkey & ~FULL_MEMBER):
        wrong("pkey", "Give a partition key from 0x0001 to 0x7fff")
    refuse_if(problems)
    # The kernel sets the membership bit whatever it is given.
    key = pkey | FULL_MEMBER
    return Address(address, interface, port, mtu or None, key if pkey and key != DEFAULT_PKEY else None)


def _cidr(text: str) -> str:
    if not re.fullmatch("[0-9A-Fa-f:.]{2,45}/[0-9.]{1,15}", text):
        return ""
    try:
        parsed = ipaddress.ip_interface(text)
    except ValueError:
        return ""
    ip, network = parsed.ip, parsed.network
    edge = network.num_addresses > 2 and ip in (network.network_address, network.broadcast_address)
    special = ip.is_multicast or ip.is_loopback or ip.is_unspecified or ip.is_link_local
    return "" if edge or special or not network.prefixlen else parsed.with_prefixlen


def _number(text: str) -> int:
    """0 for what is no number."""
    return int(text, 0) if re.fullmatch("0[xX][0-9A-Fa-f]{1,8}|[1-9][0-9]{0,8}", text) else 0


def place(addresses: Sequence[Address], unused: Collection[str], seen: Mapping[str, Any]) -> list[Link]:
    """The interfaces for these addresses, on the host that `seen` (from `stack.observe`) describes."""
    links: dict[str, Link] = {}
    problems = []
    for address in addresses:
        try:
            parent, pkey = _parent(address, unused, seen)
        except Refused as error:
            problems += error.problems
            continue
        name = _child(parent, pkey, seen["interfaces"]) if pkey else parent
        link = links.setdefault(name, Link(name, parent, pkey))
        if link.parent != parent:
            problems.append(
                f"rdma_ipoib: {link.parent} and {parent} would both get a child {name}. Rename one."
            )
        if address.mtu and link.mtu not in (None, address.mtu):
            problems.append(f"rdma_ipoib: {name} is given the MTUs {link.mtu} and {address.mtu}. Keep one.")
        link.mtu = link.mtu or address.mtu
        link.addresses.append(address.address)
    refuse_if(problems)
    return list(links.values())


def _parent(address: Address, unused: Collection[str], seen: Mapping[str, Any]) -> tuple[str, int | None]:
    interfaces = seen["interfaces"]
    if address.interface:
        return _named(address.interface, address.pkey, interfaces)
    ports = [port for port in seen["ports"] if port["interface"] in interfaces]
    if address.port:
        fitting = [port for port in ports if address.port in (port["name"], port["name"].partition("/")[0])]
    else:
        fitting = [port for port in ports if not {port["name"], port["name"].partition("/")[0]} & set(unused)]
    if not fitting:
        what = f"port {address.port}" if address.port else "port in use"
        known = ", ".join(port["name"] for port in ports) or "none"
        raise Refused(
            f"rdma_ipoib: there is no InfiniBand {what} for {address.address}. Ports with IPoIB: {known}. "
            "Name one, or remove the address."
        )
    holders = {
        each["parent"] or name for name, each in interfaces.items() if address.address in each["addresses"]
    }
    settled = {link["parent"] for link in seen["ours"]}
    # An address stays where it is: a pulled cable must not move it to another rail.
    best = max(fitting, key=lambda p: (p["interface"] in holders, p["interface"] in settled, p["cabled"]))
    return best["interface"], address.pkey


def _named(name: str, pkey: int | None, interfaces: Mapping[str, Any]) -> tuple[str, int | None]:
    child = re.fullmatch(r"(.+)\.([89a-f][0-9a-f]{3})", name)
    if name in interfaces and not interfaces[name]["parent"]:
        return name, pkey
    if name in interfaces:
        parent, own = interfaces[name]["parent"], interfaces[name]["pkey"]
    elif child and child[1] in interfaces and FULL_MEMBER < int(child[2], 16) < DEFAULT_PKEY:
        parent, own = child[1], int(child[2], 16)
    else:
        known = ", ".join(interfaces) or "none"
        raise Refused(f"rdma_ipoib: {name} is not an IPoIB interface. Name one of this host's: {known}.")
    if pkey not in (None, own):
        raise Refused(
            f"rdma_ipoib: {name} belongs to another partition than {pkey:#06x}. Name {parent} instead."
        )
    return parent, own


def _child(parent: str, pkey: int, interfaces: Mapping[str, Any]) -> str:
    there = (name for name, each in interfaces.items() if (each["parent"], each["pkey"]) == (parent, pkey))
    return next(there, f"{parent:.10}.{pkey:04x}")
