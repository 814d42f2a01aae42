"""Reading a build's log: how far it has come, and why it failed."""

from __future__ import annotations

import re

SHOWN = 15
WIDTH = 300

_COMPILED = re.compile(r"^(?!libtool:).* -c -o \S+\.l?o |^  CC +\S+\.l?o$", re.MULTILINE)
_PACKING = ("\nProcessing files:", "\n   dh_install ")
_INSTALLING = ("\nExecuting(%install)", "\ndh_auto_install")
_ERROR = re.compile(
    r"\berror:|undefined reference|multiple definition|\bld: cannot|^ERROR\b|^E: "
    r"|No space left on device|: (?:command )?not found$|^\s+\S.* is needed by |^\s+File not found"
)
# Configure's questions, the shell's trace, and the source lines that gcc quotes under a warning.
_QUOTED = re.compile(r"checking |\+ | *\d+ \| ")
# Make repeats this at each level. It is shown only when nothing else says more.
_MAKE = re.compile(r"^g?make(?:\[\d+\])?: \*\*\*")


def progress(log: str, seconds: float) -> str:
    compiled = len(_COMPILED.findall(log))
    if any(mark in log for mark in _PACKING):
        phase = "packing"
    elif any(mark in log for mark in _INSTALLING):
        phase = "installing"
    elif compiled:
        phase = "compiling"
    else:
        phase = "configuring" if "\nchecking " in log else "preparing"
    return f"{phase}, {max(seconds, 0) / 60:.0f} min, {compiled} files compiled"


def errors(log: str) -> str:
    """The first complaints of the compiler, the linker or the packager; else the log's end."""
    lines = [line.rstrip() for line in log.splitlines() if line.strip()]
    found = [line for line in lines if _ERROR.search(line) and not _QUOTED.match(line)]
    stop = next((number for number, line in enumerate(lines) if _MAKE.match(line)), None)
    if stop is not None and not set(found) & set(lines[:stop]):
        found = lines[max(stop - 5, 0) : stop + 1] + found
    chosen = list(dict.fromkeys(found))[:SHOWN] or lines[-SHOWN:]
    return "\n".join(line[:WIDTH] for line in chosen)
