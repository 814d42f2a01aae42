"""Finding and checking the files that variables name on the control node."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils._cluster.stages import Plan
from ..module_utils._errors import Refused
from ..module_utils._packages import bundle

# Ansible cannot parse an inventory that starts so. It warns of something else, and goes on without it.
_UNPARSED = (codecs.BOM_UTF8 + b"[", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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


def refuse_damaged_bundle(plan: Plan) -> None:
    """A bundle is large, so only a run that will unpack it reads it all."""
    for work in plan.builders.values():
        if work["unpack"]:
            bundle.check(Path(work["unpack"]["from"]), work["label"])


def refuse_marked_inventories(task_vars: Mapping[str, Any]) -> None:
    for source in map(Path, task_vars.get("ansible_inventory_sources", [])):
        # A source may also be a list of hosts.
        with suppress(OSError), source.open("rb") as stream:
            if stream.read(4).startswith(_UNPARSED):
                raise Refused(
                    f"{source}: starts with a byte-order mark, so Ansible has read no host from it. "
                    "Save it as UTF-8 without a BOM."
                )
