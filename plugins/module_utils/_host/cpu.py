"""Sockets, cores and threads, counted as slurmd counts them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import Refused
from .sysfs import Tree, parse_cpu_list, parse_cpu_mask, parse_fields

_CPUS = "sys/devices/system/cpu"


@dataclass(frozen=True)
class Thread:
    number: int
    socket: Hashable
    core: Hashable


@dataclass(frozen=True)
class Topology:
    threads: Sequence[Thread]
    offline: frozenset[int]
    efficient: frozenset[int]

    def socket_of(self, cpus: frozenset[int]) -> int | None:
        """The one socket that these CPUs are on, numbered as Slurm does: by each socket's lowest CPU."""
        sockets = list(dict.fromkeys(thread.socket for thread in self.threads))
        found = {thread.socket for thread in self.threads if thread.number in cpus or len(sockets) == 1}
        return sockets.index(found.pop()) if len(found) == 1 else None


def topology(tree: Tree) -> Topology:
    numbers = {int(name[3:]) for name in tree.names(_CPUS) if re.fullmatch("cpu[0-9]+", name)}
    online = parse_cpu_list(tree.text(f"{_CPUS}/online")) or frozenset(
        number for number in numbers if tree.text(f"{_CPUS}/cpu{number}/online") != "0"
    )
    threads = [thread for number in sorted(online) if (thread := _from_sysfs(tree, number))]
    if not online or len(threads) < len(online):
        threads = _from_cpuinfo(tree) or threads or [Thread(number, 0, number) for number in sorted(online)]
    if not threads:
        raise Refused(
            f"{tree.root}: neither {_CPUS} nor proc/cpuinfo below it lists a CPU. "
            "Give the folder that holds a machine's sys and proc."
        )
    offline = frozenset(numbers - online)
    return Topology(threads, offline, _efficient(tree, threads, offline))


def layout(found: Topology) -> tuple[dict[str, Any], list[str]]:
    """A node line's figures. Slurm drains a node that has fewer CPUs than its line, and accepts more."""
    used = [thread for thread in found.threads if thread.number not in found.efficient] or found.threads
    cores = Counter((thread.socket, thread.core) for thread in used)
    sockets = Counter(socket for socket, _ in cores)
    cores_per_socket, threads_per_core = len(cores) // len(sockets), len(used) // len(cores)
    cpus = len(sockets) * cores_per_socket * threads_per_core
    fact: dict[str, Any] = {
        "sockets": len(sockets),
        "cores_per_socket": cores_per_socket,
        "threads_per_core": threads_per_core,
        "cpus": cpus,
    }
    if len(used) < len(found.threads):
        cause = "this processor mixes performance and efficiency cores, and current Slurm skips the latter"
        remedy = "To use both kinds, set SlurmdParameters=allow_ecores and give the layout in slurm_nodes."
    elif len(set(cores.values())) > 1 or len(set(sockets.values())) > 1:
        cause = "its sockets or cores differ in size"
        remedy = "Give the layout in slurm_nodes to choose another."
        if found.offline:
            cause += f", with {len(found.offline)} offline"
            remedy = "Bring the offline CPUs back, or give the layout in slurm_nodes."
    else:
        return fact, []
    return {**fact, "uneven": True}, [
        f"The CPUs are uneven: {cause}. Slurm gets {cpus} of the {len(found.threads)} online CPUs, as "
        f"Sockets={len(sockets)} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads_per_core}. "
        + remedy
    ]


def _from_sysfs(tree: Tree, number: int) -> Thread | None:
    folder = f"{_CPUS}/cpu{number}/topology"
    # Sibling lists are surer than ids: core ids repeat across dies, and a package id can be -1.
    core: Hashable = (
        tree.text(f"{folder}/thread_siblings_list")
        or tree.text(f"{folder}/core_cpus_list")
        or parse_cpu_mask(tree.text(f"{folder}/thread_siblings"))
    )
    socket: Hashable = tree.number(f"{folder}/physical_package_id")
    if socket in (None, -1):
        socket = tree.text(f"{folder}/core_siblings_list") or tree.text(f"{folder}/package_cpus_list")
    if not core:
        core_id = tree.number(f"{folder}/core_id")
        if core_id is None:
            return None
        core = (tree.text(f"{folder}/die_id"), core_id) if core_id >= 0 else number
    return Thread(number, socket, core)


def _from_cpuinfo(tree: Tree) -> list[Thread]:
    threads = {}
    for block in re.split(r"(?m)^(?=processor\s*:)", tree.text("proc/cpuinfo")):
        fields = parse_fields(block)
        if fields.get("processor", "").isdecimal():
            number = int(fields["processor"])
            threads[number] = Thread(number, fields.get("physical id"), fields.get("core id", number))
    return [threads[number] for number in sorted(threads)]


def _efficient(tree: Tree, threads: Sequence[Thread], offline: frozenset[int]) -> frozenset[int]:
    listed = parse_cpu_list(tree.text("sys/devices/cpu_atom/cpus"))
    if listed or offline:
        return listed
    # Older kernels do not name Intel's efficiency cores, but only they lack a second thread.
    sizes = Counter((thread.socket, thread.core) for thread in threads)
    if set(sizes.values()) != {1, 2}:
        return frozenset()
    return frozenset(thread.number for thread in threads if sizes[thread.socket, thread.core] == 1)
