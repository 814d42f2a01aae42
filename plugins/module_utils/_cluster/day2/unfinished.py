"""Tasks that were interrupted, and that only their own playbook can finish."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from ..._errors import Refused
from .. import paths
from ..view import View

FORMAT = 1


def file(name: str, remedy: str, **progress: Any) -> dict[str, Any]:
    """A task's mark, as the daemon module takes a file. `remedy` is what other playbooks then say."""
    text = json.dumps({"format": FORMAT, "remedy": remedy, **progress}, indent=1, sort_keys=True) + "\n"
    return {"path": path(name), "content": text, "mode": "0600"}


def path(name: str) -> str:
    return f"{paths.UNFINISHED}/{name}.json"


def read(view: View, name: str) -> dict[str, Any] | None:
    text = view.controller["unfinished"].get(name)
    if text is None:
        return None
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if isinstance(found, dict) and found.get("format") == FORMAT and "remedy" in found:
        return found
    raise Refused(
        f"{view.primary}: {path(name)} is damaged, or from a newer Weft. It marks unfinished work: "
        "finish that with the release that began it, or by hand, and then remove the file."
    )


def refuse_others(view: View, own: Collection[str] = ()) -> None:
    marks = (read(view, name) for name in sorted(view.controller["unfinished"]) if name not in own)
    remedies = [mark["remedy"] for mark in marks if mark]
    if remedies:
        raise Refused(*remedies)
