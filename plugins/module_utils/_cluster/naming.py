"""What Slurm calls each host, and by which name or address the others reach it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import Refused
from .._slurm import hostlist
from .variables import given


def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def short(name: str) -> str:
    return name if is_address(name) else name.partition(".")[0]


def respelt(names: Iterable[str], others: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name with the other that differs from it only in letter case, or by a domain."""
    whole = {other.lower(): other for other in sorted(others)}
    cut = {short(lower): other for lower, other in whole.items()}
    for name in sorted(names):
        lower = name.lower()
        if other := whole.get(lower) or whole.get(short(lower)) or cut.get(lower):
            yield name, other


@dataclass(frozen=True)
class Declared:
    """The nodes that `slurm_nodes` names, with the address given for each, if any."""

    addresses: dict[str, str | None]
    by_address: dict[str, str]
    by_lower_case: dict[str, str]

    @classmethod
    def read(cls, entries: list[Any]) -> Declared:
        # Whatever is wrong with an entry is the renderer's to report.
        addresses: dict[str, str | None] = {}
        for entry in entries:
            names = _expand(given(entry, "name") or given(entry, "NodeName"))
            places = _expand(given(entry, "NodeAddr") or given(entry, "NodeHostname"))
            for index, name in enumerate(names):
                addresses[name] = places[index] if index < len(places) else addresses.get(name)
        by_address = {address.lower(): name for name, address in addresses.items() if address}
        return cls(addresses, by_address, {name.lower(): name for name in addresses})

    def node_for(self, host: str, ansible_host: str | None) -> str | None:
        """A host's node name. None for a host listed by address: it takes its own host name."""
        for name in (host, short(host)):
            if name in self.addresses:
                return name
        match = (
            self.by_address.get(host.lower())
            or self.by_address.get((ansible_host or "").lower())
            or self.by_lower_case.get(host.lower())
            or self.by_lower_case.get(short(host).lower())
        )
        return match or (None if is_address(host) else host)


def _expand(value: Any) -> list[str]:
    try:
        return hostlist.expand(",".join(map(str, value)) if isinstance(value, list) else str(value or ""))
    except Refused:
        return []


def hosts_lines(hosts: Iterable[tuple[str, ...]]) -> str:
    """Lines of /etc/hosts, from each host's address, host name and other names.

    slurmctld finds an srun by its host's short name, so that is listed too, unless another host has it.
    """
    hosts = list(hosts)
    taken = {name.lower() for host in hosts for name in host}
    lines = []
    for address, *names in hosts:
        if (alias := short(names[0])).lower() not in taken:
            names.append(alias)
            taken.add(alias.lower())
        named = dict.fromkeys(name for name in names if not is_address(name) and name != "localhost")
        lines.append(" ".join([address, *named]))
    return "\n".join(lines)


def controller_entry(host: str, hostname: str, address: str) -> str:
    """A SlurmctldHost value. slurmctld only starts if this names its own host, whole or to the first dot."""
    name = hostname if host == hostname else short(hostname)
    return name if name == address else f"{name}({address})"


def controller_addresses(value: Any) -> list[str]:
    """The names or addresses that nodes dial, from SlurmctldHost values."""
    entries = value if isinstance(value, list) else re.split(r"[\n,]", str(value))
    return [str(entry).strip().rstrip(")").rpartition("(")[2] for entry in entries]
