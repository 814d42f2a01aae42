"""The checks. Each returns its faults in words that stay the same while the fault lasts."""

from __future__ import annotations

import contextlib
import os
import re
import select
import subprocess
from functools import partial
from pathlib import Path

from ..._host import cpu, gpus, memory
from ..._host.sysfs import Tree
from ..._rdma import link_check
from .config import Command, Config, Disk, Mount
from .workers import Check

_MIB = 1 << 20
_FULL_MIB = 100
_KEPT_OUTPUT = 4096


def every(config: Config, tree: Tree, counters: Path, *, record: bool) -> list[Check]:
    checks = []
    if config.links:
        checks.append(Check("links", partial(_links, config, tree, counters, record)))
    if config.memory_mib:
        checks.append(Check("memory", partial(_memory, config, tree)))
    if config.gpus:
        checks.append(Check("GPUs", partial(_gpus, config, tree)))
    checks += [Check(f"mount {m.path}", partial(mount, m, tree), must_answer=True) for m in config.mounts]
    checks += [Check(f"disk {d.path}", partial(disk, d), must_answer=True) for d in config.disks]
    return checks + [
        Check(f"check {c.name}", partial(command, c, config.node), c.timeout, must_answer=True)
        for c in config.checks
    ]


def _links(config: Config, tree: Tree, counters: Path, record: bool) -> list[str]:
    verdicts = link_check.judge_json(tree, config.links, counters, record=record)
    faults = []
    for verdict in verdicts:
        name = f"{verdict.device}/{verdict.port}"
        far_end = config.links.get("far_ends", {}).get(name)
        place = f"{name} (cabled to {far_end})" if far_end else name
        faults += [problem.replace(name, place, 1) for problem in verdict.problems]
    return faults


def _memory(config: Config, tree: Tree) -> list[str]:
    found = memory.read(tree)[0]
    if found is None:
        raise LookupError("/proc/meminfo gives no MemTotal")
    if found < config.least_memory_mib:
        return [f"{found} MiB of memory instead of {config.memory_mib}"]
    return []


def _gpus(config: Config, tree: Tree) -> list[str]:
    found = sum(gpu["file"] is not None for gpu in gpus.read(tree, cpu.topology(tree))[0])
    return [f"{found} of {config.gpus} GPUs work"] if found < config.gpus else []


def mount(wanted: Mount, tree: Tree) -> list[str]:
    try:
        # Unlike stat, this wakes an automounter, and is answered by the server and not from a cache.
        # A server that squashes root may refuse it, which is an answer too.
        with contextlib.suppress(PermissionError):
            os.statvfs(wanted.path)
    except (FileNotFoundError, NotADirectoryError):
        return [f"{wanted.path} is not mounted"]
    except OSError as error:
        return [f"{wanted.path}: {error.strerror}"]
    kind, options = mounted(tree.text("proc/self/mounts")).get(os.path.realpath(wanted.path), ("autofs", []))
    if kind == "autofs":
        return [f"{wanted.path} is not mounted"]
    if wanted.type and wanted.type not in (kind, kind.rstrip("0123456789"), kind.rpartition(".")[2]):
        return [f"{wanted.path} is {kind}, expected {wanted.type}"]
    return [f"{wanted.path} is read-only"] if wanted.writable and "ro" in options else []


def mounted(table: str) -> dict[str, tuple[str, list[str]]]:
    """The type and options of the topmost file system at each mount point."""
    rows = (line.split(" ") for line in table.split("\n"))
    return {
        re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), row[1]): (row[2], row[3].split(","))
        for row in rows
        if len(row) >= 4
    }


def disk(wanted: Disk) -> list[str]:
    try:
        return room(wanted, os.statvfs(wanted.path))
    except OSError as error:
        return [f"{wanted.path}: {error.strerror}"]


def room(wanted: Disk, found: os.statvfs_result) -> list[str]:
    # A read-only image is always full, and ramfs has no size.
    if found.f_flag & os.ST_RDONLY or not found.f_blocks:
        return []
    size, free = found.f_blocks * found.f_frsize, found.f_bavail * found.f_frsize
    if free < wanted.min_free_mib * _MIB:
        return [f"{wanted.path} has less than {wanted.min_free_mib} MiB free"]
    if free * 100 < wanted.min_free_percent * size:
        return [f"{wanted.path} has less than {wanted.min_free_percent}% free"]
    if not (wanted.min_free_mib or wanted.min_free_percent) and free < min(_FULL_MIB * _MIB, size / 100):
        return [f"{wanted.path} is full"]
    return [f"{wanted.path} has no free inodes"] if found.f_files and not found.f_favail else []


def command(wanted: Command, node: str) -> list[str]:
    with subprocess.Popen(
        ["/bin/sh", "-c", wanted.command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
        env={**os.environ, "SLURMD_NODENAME": node},
    ) as process:
        lines = _last_output(process).decode(errors="replace").strip().splitlines()
    code = process.returncode
    if code == 0:
        return []
    ending = f"exit status {code}" if code > 0 else f"killed by signal {-code}"
    return [f"check {wanted.name}: {lines[-1].strip() if lines else ending}"]


def _last_output(process: subprocess.Popen[bytes]) -> bytes:
    """Reads until the command ends, which is before the pipe does if it left a child running."""
    assert process.stdout is not None
    pipe, kept = process.stdout.fileno(), b""
    while True:
        ended = process.poll() is not None
        if select.select([pipe], [], [], 0 if ended else 0.05)[0]:
            # One read of this size empties the pipe.
            chunk = os.read(pipe, _MIB)
            kept = (kept + chunk)[-_KEPT_OUTPUT:]
            ended = ended or not chunk
        if ended:
            return kept
