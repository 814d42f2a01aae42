"""The controller's part in a change of keys: pausing the partitions, and the nodes that miss the key."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._errors import Refused
from .._host import files
from .hostlist import fold
from .live import NoAnswer, Slurm, few

REASON = "weft: missed a new key; run site.yml"
# The state that starts no job, and takes submissions exactly as before.
PAUSED = {"UP": "DOWN", "DRAIN": "INACTIVE"}


def look(slurm: Slurm, present: Collection[str]) -> dict[str, Any]:
    """The partitions' states, and the jobs of each node that is not among those `present`."""
    if not re.search(r"^Slurmctld\(primary\) at \S+ is UP", slurm.call("scontrol", "ping").out, re.M):
        raise NoAnswer("the primary slurmctld does not answer. Start it, then run again.")
    absent: dict[str, list[str]] = {
        name: [] for name, node in slurm.nodes().items() if name not in present and node.state != "FUTURE"
    }
    for job in slurm.jobs() if absent else ():
        # Such a job is over, and only waits for its dead node to confirm that.
        for name in job.nodes if job.state != "COMPLETING" else ():
            if name in absent:
                absent[name].append(job.id)
    return {"partitions": states(slurm), "absent": absent}


def stranded(absent: Mapping[str, Sequence[str]]) -> Iterator[str]:
    busy = [name for name, jobs in absent.items() if jobs]
    if busy:
        jobs = few(dict.fromkeys(job for name in busy for job in absent[name]))
        yield (
            f"{fold(busy)}: cannot be given the new key, and without it would lose job {jobs}. "
            "Make the host reachable from this inventory, or drain it and run again once its jobs end."
        )


def states(slurm: Slurm) -> dict[str, str]:
    return {name: fields.get("state", "") for name, fields in slurm.partitions().items()}


def set_states(slurm: Slurm, wanted: Mapping[str, str]) -> None:
    for name, state in wanted.items():
        slurm.ask("scontrol", "update", f"PartitionName={name}", f"State={state}")


def begin(slurm: Slurm, mark: Path, template: str, present: Collection[str], *, pause: bool) -> None:
    """The mark names each partition before it is paused, so that a later run can put it back."""
    earlier = files.text(mark)
    found = {name: state for name, state in states(slurm).items() if pause and state in PAUSED}
    kept = {**json.loads(template), "partitions": {**_paused(mark), **found}}
    files.write_private(mark, json.dumps(kept, indent=1).encode() + b"\n")
    set_states(slurm, {name: PAUSED[state] for name, state in found.items()})
    drained = drain_absent(slurm, present)
    # The scheduler has been at work since the plan was made.
    problems = [] if earlier else list(stranded(look(slurm, present)["absent"]))
    if problems:
        rejoin(slurm, drained)
        finish(slurm, mark)
        raise Refused(*problems)


def finish(slurm: Slurm, mark: Path) -> None:
    now = states(slurm)
    # A partition that someone has set to a third state meanwhile stays so.
    set_states(slurm, {name: old for name, old in _paused(mark).items() if now.get(name) == PAUSED[old]})
    mark.unlink(missing_ok=True)


def drain_absent(slurm: Slurm, present: Collection[str]) -> list[str]:
    """A node that someone has taken out keeps their reason."""
    names = [
        name
        for name, node in slurm.nodes().items()
        if name not in present and node.state != "FUTURE" and not node.flags & {"DRAIN", "FAIL"}
        if node.reason in ("", "Not responding")
    ]
    if names:
        slurm.ask("scontrol", "update", f"NodeName={fold(names)}", "State=DRAIN", f"Reason={REASON}")
    return names


def rejoin(slurm: Slurm, present: Collection[str], *, only_look: bool = False) -> list[str]:
    """Resume those of these nodes that were drained for missing a key."""
    names = [
        name
        for name, node in slurm.nodes().items()
        if name in present and node.reason == REASON and "INVALID_REG" not in node.flags
    ]
    if names and not only_look:
        slurm.ask("scontrol", "update", f"NodeName={fold(names)}", "State=RESUME")
    return names


def _paused(mark: Path) -> dict[str, str]:
    return dict(json.loads(files.text(mark) or "{}").get("partitions", {}))
