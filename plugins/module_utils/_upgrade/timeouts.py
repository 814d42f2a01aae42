"""Raising Slurm's timeouts in slurm.conf, in such a way that the file itself says how to put them back."""

from __future__ import annotations

import re

SECONDS = 3600
KEYS = ("SlurmctldTimeout", "SlurmdTimeout")
_ASIDE = "# Before the upgrade: "
_OURS = " # During the upgrade"


def raised(text: str) -> str:
    text = lowered(text).removesuffix("\n") + "\n"
    for key in KEYS:
        found = re.search(rf"^{key}=(\d+)$", text, re.M | re.I)
        # Zero never times out.
        if found and not 0 < int(found[1]) < SECONDS:
            continue
        if found:
            text = text[: found.start()] + _ASIDE + text[found.start() :]
        text += f"{key}={SECONDS}{_OURS}\n"
    return text


def lowered(text: str) -> str:
    return re.sub(rf"^{_ASIDE}|^\w+=\d+{_OURS}\n", "", text, flags=re.M)
