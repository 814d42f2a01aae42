"""How far a rolling reboot has come, kept on the first controller so that the next run goes on from there.

It is not a mark of unfinished work, since site.yml may be just what a failed node needs.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..._errors import Refused
from ..._host import files
from ..._slurm.roll import Roll

PATH = "/var/lib/weft/reboot.json"
FORMAT = 1
# After this long, the same command is taken to mean a new reboot.
_SECONDS_KEPT = 7 * 24 * 3600


def keep(path: Path, roll: Roll, asked: str, now: float) -> None:
    if roll.over and not roll.todo and not roll.failed:
        path.unlink(missing_ok=True)
        return
    out = [*roll.lost, *(name for name, turn in roll.turns.items() if not turn.theirs)]
    record = {"format": FORMAT, "asked": asked, "time": now, "done": roll.done, "out": out}
    files.write_private(path, json.dumps(record).encode() + b"\n")


def read(path: Path, now: float) -> dict[str, Any]:
    """`asked` tells one command from another. `done` and `out` are nodes."""
    nothing: dict[str, Any] = {"asked": "", "done": [], "out": []}
    text = files.text(path)
    if text is None:
        return nothing
    try:
        found = json.loads(text)
        if found["format"] == FORMAT and all(type(found[key]) is type(nothing[key]) for key in nothing):
            return {key: found[key] for key in nothing} if now - found["time"] < _SECONDS_KEPT else nothing
    except (ValueError, KeyError, TypeError):
        pass
    raise Refused(f"{path} is damaged, or from a newer Weft. Remove it, and every node is rebooted anew.")
