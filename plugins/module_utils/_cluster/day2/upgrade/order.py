"""The steps of an upgrade in Slurm's order, and those of the way back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .situation import Situation

Step = dict[str, Any]


def _step(title: str, host: str, step: str, **given: Any) -> Step:
    return {"title": f"{title} on {host}", "host": host, "step": step, "given": given}


def versions(now: Situation, hosts: Iterable[str], known: bool = True) -> dict[str, str]:
    """The nodes among these hosts, each with the version that it must register with, if that is `known`."""
    return {now.view.node(h): now.target(h) if known else "" for h in hosts if "exec" in now.roles(h)}


def _timeouts(now: Situation, title: str, *, high: bool, tell: bool = True) -> Iterator[Step]:
    for host in reversed(now.controllers):
        if host in now.view.surveys:
            how = "primary" if host == now.view.primary else "backup"
            yield _step(title, host, "timeouts", high=high, tell=how if tell else None)


def servers(now: Situation) -> Iterator[Step]:
    primary, moving = now.view.primary, [host for host in now.servers if host in now.moving]
    database = [host for host in moving if "dbd" in now.roles(host)]
    controllers = [host for host in now.controllers if host in moving]
    nodes = versions(now, moving)
    # A slurmctld that is about to start anew needs no reconfigure, which every slurmd would feel.
    yield from _timeouts(now, "Raise the timeouts", high=True, tell=primary not in moving)
    if nodes:
        yield _step("Keep new jobs off the servers", primary, "drain", versions=nodes, if_up=True)
    # The backups go first, or one would take over.
    stopping = [
        _step("Stop slurmctld", host, "stop", program="slurmctld", save=host == primary)
        for host in reversed(controllers)
    ]
    together = bool(set(database) & set(controllers))
    for host in database:
        yield _step("Stop slurmdbd and back up its database", host, "stop", program="slurmdbd", save=True)
        yield from stopping if together else ()
        yield _step("Install the packages", host, "install")
        yield _step("Convert the database and start slurmdbd", host, "start", program="slurmdbd")
    yield from () if together else stopping
    for host in controllers:
        if host not in database:
            yield _step("Install the packages", host, "install")
        yield _step("Start slurmctld", host, "start", program="slurmctld")
    for host in moving:
        yield _step("Finish", host, "finish")
    if nodes:
        yield _step("Let the servers take jobs again", primary, "undrain", versions=nodes)


def ending(now: Situation) -> Iterator[Step]:
    if now.mark:
        # An earlier run may have been killed between a node's start and its return.
        nodes = versions(now, now.hosts, known=False)
        yield _step("Give back the nodes that are still drained", now.view.primary, "undrain", versions=nodes)
    yield from _timeouts(now, "Put the timeouts back", high=False)


def back(now: Situation, hosts: list[str]) -> Iterator[Step]:
    database = [host for host in hosts if "dbd" in now.roles(host)]
    controllers = [host for host in now.controllers if host in hosts]
    ordered = list(dict.fromkeys([*database, *controllers, *hosts]))
    touched = [host for host in ordered if now.progress(host).get("touched")]
    # The backups go first, or one would take over.
    for host in sorted(touched, key=lambda host: (host in now.servers, host == now.view.primary)):
        yield _step("Stop the daemons", host, "halt")
    for host in touched:
        yield _step("Put back the packages and the backups", host, "revert")
    for host in database:
        yield _step("Start slurmdbd", host, "start", program="slurmdbd")
    # Before slurmctld starts, this saves a reconfigure.
    yield from _timeouts(now, "Put the timeouts back", high=False, tell=False)
    for host in controllers:
        yield _step("Start slurmctld", host, "start", program="slurmctld")
    for host in ordered:
        yield _step("Finish", host, "finish")
    yield from ending(now)
