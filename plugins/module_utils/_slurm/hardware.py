"""A node's measured hardware, and the CPU layout and memory that its line in slurm.conf gets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .keys import Values
from .values import BadValue, describe

LAYOUT_KEYS = ("CPUs", "Boards", "SocketsPerBoard", "Sockets", "CoresPerSocket", "ThreadsPerCore")


@dataclass(frozen=True)
class Layout:
    sockets: int
    cores: int
    threads: int
    cpus: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.sockets, self.cores, self.threads

    @property
    def product(self) -> int:
        return self.sockets * self.cores * self.threads

    @property
    def consistent(self) -> bool:
        # Slurm can count threads, cores or sockets as CPUs. It replaces any other figure.
        return self.cpus in (self.product, self.sockets * self.cores, self.sockets)


@dataclass(frozen=True)
class Gpu:
    vendor: str
    type: str | None
    file: str | None
    socket: int | None


@dataclass(frozen=True)
class Hardware:
    """What was measured. `cpus` is the kernel's count, which an uneven layout may fall short of."""

    layout: Layout | None = None
    cpus: int = 0
    uneven: bool = False
    memory: int | None = None
    gpus: tuple[Gpu, ...] = ()

    @classmethod
    def read(cls, facts: object) -> Hardware:
        """Read `weft_node`, of which any part may be missing."""
        node = _mapping("weft_node", facts)
        gpus = node.get("gpus") or []
        if not isinstance(gpus, (list, tuple)):
            raise BadValue(f"in its facts, gpus should be a list, but is {describe(gpus)}.")
        memory = _count(node, "memory_mib") or None
        devices = tuple(_gpu(_mapping("each of gpus", gpu)) for gpu in gpus)
        cpu = _mapping("cpu", node.get("cpu"))
        sockets, cores, threads, cpus = (
            _count(cpu, key) for key in ("sockets", "cores_per_socket", "threads_per_core", "cpus")
        )
        if not (cpus or cores):
            return cls(memory=memory, gpus=devices)
        sockets, threads = sockets or 1, threads or 1
        cores = cores or max(1, (cpus or 1) // (sockets * threads))
        cpus = cpus or sockets * cores * threads
        uneven = bool(cpu.get("uneven")) or cpus != sockets * cores * threads
        # slurmd registers only with a layout that is no larger than the machine.
        if sockets * cores * threads > cpus:
            sockets = min(sockets, cpus)
            cores, threads = min(cores, cpus // sockets), 1
        return cls(Layout(sockets, cores, threads, sockets * cores * threads), cpus, uneven, memory, devices)


def _mapping(what: str, value: object) -> Mapping[str, object]:
    if value is not None and not isinstance(value, Mapping):
        raise BadValue(f"in its facts, {what} should be a dictionary, but is {describe(value)}.")
    return value or {}


def _count(facts: Mapping[str, object], key: str) -> int | None:
    value = facts.get(key)
    if value is not None and not re.fullmatch(r"[0-9]{1,18}", str(value)):
        raise BadValue(f"in its facts, {key} should be a whole number.")
    return None if value is None else int(str(value))


def _gpu(facts: Mapping[str, object]) -> Gpu:
    file = str(facts.get("file") or "")
    if file and not re.fullmatch(r"/[A-Za-z0-9_./:-]+", file):
        raise BadValue("in its facts, a GPU's file should be the path of its device.")
    kind = re.sub(r"[^A-Za-z0-9_.+-]+", "_", str(facts.get("type") or "")).strip("_")
    socket = None if facts.get("socket") == -1 else _count(facts, "socket")
    return Gpu(str(facts.get("vendor") or "").lower(), kind or None, file or None, socket)


def usable_memory(measured: int) -> int:
    """95 to 98% of the memory. Six significant bits give like nodes, and a rebooted one, the same figure."""
    usable = measured * 98 // 100
    step = 1 << max(0, usable.bit_length() - 6)
    return max(1, usable - usable % step)


def number(values: Mapping[str, str | None], key: str) -> int | None:
    text = values.get(key) or ""
    return int(text) if text.isdigit() else None


def settle_layout(given: Values, measured: Layout | None) -> tuple[Layout, Values]:
    """The layout that Slurm will see and the keys that say it: given figures stay, the others follow."""
    for key in LAYOUT_KEYS:
        if given.get(key) and not number(given, key):
            raise BadValue(f"{key} must be a count of 1 or more.")
    cpus, boards, per_board, sockets, cores, threads = (number(given, key) for key in LAYOUT_KEYS)
    if per_board:
        sockets = per_board * (boards or 1)
    # Slurm reads a dropped count as 1.
    cores = cores or (1 if "CoresPerSocket" in given else None)
    threads = threads or (1 if "ThreadsPerCore" in given else None)
    written = {key: given[key] for key in LAYOUT_KEYS if key in given}

    if measured is None:
        per_socket = (cores or 1) * (threads or 1)
        inferred = sockets or (cpus // per_socket if cpus and cpus % per_socket == 0 else boards or 1)
        layout = Layout(inferred, cores or 1, threads or 1, cpus or inferred * per_socket)
        if layout.consistent:
            return layout, written
        measured = Layout(boards or 1, 1, 1, 1)

    layout = _fit(cpus, sockets, cores, threads, measured)
    figures = zip(("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore"), (layout.cpus, *layout.shape))
    written = {**{key: str(figure) for key, figure in figures}, **written}
    if per_board:
        written["Sockets"] = None
    return layout, written


def _fit(
    cpus: int | None, sockets: int | None, cores: int | None, threads: int | None, base: Layout
) -> Layout:
    if sockets and not cores and not cpus and sockets > base.sockets:
        # More sockets than packages: NUMA nodes stand in for them and share the same cores.
        cores = max(1, base.sockets * base.cores // sockets)
    shape = (sockets or base.sockets, cores or base.cores, threads or base.threads)
    plain = Layout(*shape, cpus or shape[0] * shape[1] * shape[2])
    if not cpus or cpus in (plain.product, plain.sockets * plain.cores):
        return plain
    for per_core in [threads] if threads else [base.threads, 1]:
        for count in [sockets] if sockets else [base.sockets, cpus // (cores * per_core) if cores else 1]:
            layout = Layout(count, cores or cpus // (count * per_core), per_core, cpus)
            if layout.product == cpus:
                return layout
    if sockets and cores and not threads and cpus % (sockets * cores) == 0:
        return Layout(sockets, cores, cpus // (sockets * cores), cpus)
    if plain.consistent:
        return plain
    raise BadValue(
        f"CPUs={cpus} does not fit Sockets={plain.sockets} CoresPerSocket={plain.cores} "
        f"ThreadsPerCore={plain.threads}. Correct them, or leave CPUs out."
    )
