"""Refusing a change that would lose jobs, while such jobs exist."""

from __future__ import annotations

import os
import pwd
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .._host.commands import Runner
from . import saved_state
from .changes import meaning
from .hostlist import expand, fold
from .live import Job, NoAnswer, Slurm, few, user_name
from .losses import Layout, Loss, losses
from .parse import Conf
from .versions import Release

_PATIENCE = 8
_RESERVATION = re.compile(r"^ReservationName=(.*?) StartTime=.*? Nodes=(\S*) .*? Flags=(\S*)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    """A slurm.conf through which the client commands may reach the controller."""

    path: Path
    conf: Conf


@dataclass(frozen=True)
class Verdict:
    jobs: int | None
    problems: list[str]


def listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except (OSError, ValueError, OverflowError):
        return False
    return True


def guard(
    new: Conf,
    last: Conf | None,
    sources: Sequence[Source],
    release: Release,
    run: Runner,
    listens: Callable[[str, int], bool] = listening,
) -> Verdict:
    """Compare `new` with what runs, or with `last` if slurmctld does not answer through any source."""
    why = "nothing listens on its port"
    hung: list[object] = []
    for source in sources:
        port = meaning(source.conf.settings, "SlurmctldPort", release).partition("-")[0]
        places = [(address, int(port)) for _, address in source.conf.controllers if _is_port(port)]
        # The commands retry a closed port for many seconds.
        if places in hung or not any(listens(*place) for place in places):
            continue
        try:
            slurm = Slurm(run, str(source.path), _PATIENCE)
            running, jobs = _running(slurm)
            reserved = _against_reservations(slurm, running.nodes.keys() - new.nodes.keys())
        except NoAnswer as error:
            why = str(error)
            if "no answer" in why or "timed out" in why:
                hung.append(places)
            continue
        problems = _against_jobs(running, jobs, _canonical(Layout.of(new)), release) + reserved
        return Verdict(len(jobs), problems or _foreign_state(new, last, release))
    problems = _against_saved_state(last, new, release, why) if last else []
    return Verdict(None, problems or _foreign_state(new, last, release))


def _is_port(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 5


def _running(slurm: Slurm) -> tuple[Layout, list[Job]]:
    settings = slurm.config()
    settings["slurmuser"] = user_name(settings.get("slurmuser", ""))
    # It has answered once, so it is worth waiting for the long lists of a large cluster.
    slurm = replace(slurm, patience=60)
    # A dynamic node is in no file, and outlives every change of one.
    nodes = {name: node.fields for name, node in slurm.nodes().items() if "DYNAMIC_NORM" not in node.flags}
    return _canonical(Layout(settings, nodes, frozenset(slurm.partitions()))), slurm.jobs()


def _canonical(layout: Layout) -> Layout:
    """With the spellings that only this host can resolve: a linked folder, a user given by number."""
    settings = dict(layout.settings)
    if settings.get("statesavelocation", "").startswith("/"):
        with suppress(ValueError):
            settings["statesavelocation"] = os.path.realpath(settings["statesavelocation"])
    with suppress(KeyError, ValueError, OverflowError):
        settings["slurmuser"] = pwd.getpwuid(int(settings["slurmuser"])).pw_name
    return replace(layout, settings=settings)


def _against_jobs(running: Layout, jobs: list[Job], new: Layout, release: Release) -> list[str]:
    problems = []
    lists: set[frozenset[str]] = set()
    if jobs and running.partitions - new.partitions:
        lists = saved_state.partition_lists(_state_folder(running.settings, release), running.partitions)
    for loss in losses(running, new, release):
        lost = [job.id for job in jobs if loss.hits(job)]
        if lost:
            problems.append(
                f"{loss.change} would lose job{'s' * (len(lost) > 1)} {few(lost)}. {_remedy(loss)}"
            )
            continue
        listed_with = {name for names in lists if names & loss.partitions for name in names}
        suspects = [job.id for job in jobs if job.nodes and listed_with.intersection(job.partitions)]
        if suspects:
            problems.append(
                f"{loss.change} may lose job {few(suspects)}: a job was submitted to several partitions, "
                "this among them, and Slurm kills it even while it runs in another. Keep the partition, "
                "with State=DRAIN, until such jobs have ended and MinJobAge has passed."
            )
    return problems


def _against_reservations(slurm: Slurm, removed: set[str]) -> list[str]:
    """Slurm would shrink such a reservation, or delete it and hold its jobs, and tell only its log."""
    problems = []
    for name, nodes, flags in _RESERVATION.findall(
        slurm.ask("scontrol", "--oneliner", "show", "reservations") if removed else ""
    ):
        # These follow the cluster or a partition by design.
        if nodes != "(null)" and not {"ALL_NODES", "PART_NODES"} & set(flags.split(",")):
            lost = removed.intersection(expand(nodes))
            if lost:
                problems.append(
                    f"Removing node {fold(sorted(lost))} would take it from reservation {name}. Give that "
                    "other nodes with `scontrol update ReservationName=NAME Nodes=LIST`, or delete it."
                )
    return problems


def _remedy(loss: Loss) -> str:
    if loss.partitions:
        return (
            "Keep the partition, with State=DRAIN, until its jobs have ended. "
            "A pending job can move with `scontrol update JobId=ID Partition=NAME`."
        )
    if loss.nodes:
        return (
            "Drain the node and run again when those jobs have ended or been cancelled, or leave it as it is."
        )
    return "Run again when those jobs have ended or been cancelled, or keep the present value."


def _state_folder(settings: Mapping[str, str], release: Release) -> Path:
    return Path(meaning(settings, "StateSaveLocation", release))


def _against_saved_state(last: Conf, new: Conf, release: Release, why: str) -> list[str]:
    folder = _state_folder(last.settings, release)
    if not saved_state.holds_jobs(folder):
        return []
    return [
        f"{loss.change} could lose jobs saved in {folder}, and the jobs cannot be listed because "
        f"slurmctld does not answer ({why}). Start slurmctld, or run once without this change."
        for loss in losses(_canonical(Layout.of(last)), _canonical(Layout.of(new)), release)
    ]


def _foreign_state(new: Conf, last: Conf | None, release: Release) -> list[str]:
    """slurmctld does not start on another cluster's state, even one with no jobs."""
    folder = _state_folder(new.settings, release)
    saved = saved_state.cluster_name(folder)
    wanted = meaning(new.settings, "ClusterName", release)
    # When the cluster itself is renamed, the change takes the old name out of its state.
    ours = (wanted, meaning(last.settings, "ClusterName", release) if last else wanted)
    if not saved or saved.lower() in ours:
        return []
    return [
        f"ClusterName is {wanted}, but {folder} holds the state of cluster {saved}, so slurmctld would not "
        f"start. Keep ClusterName={saved}, or to rename the cluster remove {folder}/clustername first."
    ]
