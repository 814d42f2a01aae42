"""Finding the files that variables name on the control node."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._errors import Refused


def find(task_vars: Mapping[str, Any], variable: str, name: str) -> Path:
    bases = [Path.cwd()]
    for source in map(Path, task_vars.get("ansible_inventory_sources", [])):
        bases += [source, source.parent]
    for place in (folder / Path(name).expanduser() for base in bases for folder in (base, base / "files")):
        try:
            with place.open("rb"):
                return place
        except OSError:
            continue
    # The name is not quoted: it may be a key itself, given by mistake.
    raise Refused(
        f"{variable}: must be the path of a readable file on the control node. A relative one is "
        "looked for in the current folder, beside the inventory, and in `files` under either."
    )
