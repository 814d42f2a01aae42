"""A gap as Ansible's --diff shows it, with secrets left out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from .. import files
from .inspect import Gap
from .spec import File


def note(text: str) -> dict[str, str]:
    return {"prepared": text + "\n"}


def describe(gap: Gap, contents: Mapping[str, bytes]) -> list[dict[str, str]]:
    shown = [note(f"{directory.path}: folder, owner {directory.owner}") for directory in gap.directories]
    for file in gap.files:
        found = files.read(Path(file.path))
        old, new = found.data if found else b"", contents.get(file.path, b"")
        before, after = _visible(file, old), _visible(file, new)
        if before != after:
            header = {"before_header": file.path, "after_header": file.path}
            shown.append({**header, "before": before, "after": after})
        elif found and old == new and not file.absent:
            shown.append(note(f"{file.path}: owner {file.owner}, mode {file.mode:04o}"))
        else:
            hidden = " (secret, so not shown)" if file.secret else ""
            shown.append(note(f"{file.path}: {'removed' if file.absent else 'written'}{hidden}"))
    return shown


def _visible(file: File, data: bytes) -> str:
    if file.secret and not file.redact:
        return ""
    lines = data.decode("utf-8", "replace").splitlines(keepends=True)
    return "".join("(a secret line)\n" if file.redact and re.search(file.redact, x) else x for x in lines)
