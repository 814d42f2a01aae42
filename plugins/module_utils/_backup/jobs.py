"""The jobs that a backup knows, those that exist now, and what a restore does to the difference."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._host.commands import Runner
from .._slurm import hostlist
from .._slurm.live import NoAnswer, Slurm

# By the id that slurmstepd shows: `name` (as squeue shows it), `user`, `submitted` and `nodes`.
Queue = Mapping[str, Mapping[str, Any]]


def queue(config_dir: str, run: Runner) -> dict[str, dict[str, str]] | None:
    """What slurmctld has running or waiting, or None if it does not answer."""
    listing = ("squeue", "--all", "--local", "--noheader", "--format=%A|%i|%T|%V|%u|%N")
    try:
        text = Slurm(run, f"{config_dir}/slurm.conf", 60).ask("env", "SLURM_TIME_FORMAT=%s", *listing)
    except NoAnswer:
        return None
    rows = (line.split("|") for line in text.splitlines() if line.count("|") == 5)
    return {
        number: {"name": name, "submitted": submitted, "user": user, "nodes": nodes}
        for number, name, state, submitted, user, nodes in rows
        if state != "COMPLETING"
    }


def on_this_node(proc: Path = Path("/proc")) -> list[str]:
    found = set()
    for process in proc.glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if process.with_name("comm").read_bytes() == b"slurmstepd\n":
                found.update(re.findall(r": \[(\w+)\.", process.read_text(errors="replace")))
    return sorted(found, key=hostlist.natural_key)


@dataclass
class Harm:
    """Each maps a job's id to how it is shown."""

    killed: dict[str, str] = field(default_factory=dict)
    forgotten: dict[str, str] = field(default_factory=dict)
    repeated: dict[str, str] = field(default_factory=dict)

    @property
    def loses_jobs(self) -> bool:
        return bool(self.killed or self.forgotten)


def compare(saved: Queue, live: Queue | None, on_nodes: Mapping[str, Sequence[str]]) -> Harm:
    """`on_nodes` has the ids on each node that answered. A controller that was set up anew knows none."""
    harm = Harm()
    for number, job in (live or {}).items():
        before = saved.get(number, {})
        same = before.get("submitted") == job["submitted"]
        if job["nodes"] and not (same and before["nodes"]):
            harm.killed[number] = _shown(job)
        elif not before or (not same and before["user"] != job["user"]):
            harm.forgotten[number] = _shown(job)

    seen: dict[str, list[str]] = {}
    for node, numbers in on_nodes.items():
        for number in numbers:
            seen.setdefault(number, []).append(node)
    for number, nodes in seen.items():
        if not set(nodes) <= set(_nodes(saved.get(number, {}))):
            harm.killed.setdefault(number, f"{number} on {hostlist.fold(nodes)}")

    for number, job in saved.items():
        ended = (
            bool(job["nodes"]) and set(_nodes(job)) <= set(on_nodes) if live is None else number not in live
        )
        if ended and number not in seen:
            harm.repeated[number] = _shown(job)
    return harm


def _nodes(job: Mapping[str, Any]) -> list[str]:
    return hostlist.expand(job["nodes"]) if job.get("nodes") else []


def _shown(job: Mapping[str, Any]) -> str:
    return f"{job['name']} of {job['user']}" + (f" on {job['nodes']}" if job["nodes"] else "")
