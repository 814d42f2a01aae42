"""The el9 image: Debian 12 made to answer like Enterprise Linux 9, with real dnf and rpm."""

from __future__ import annotations

from . import layers
from .system import FILES

SCRIPTS = FILES / "el9"


def ensure(debian12: str) -> str:
    """Build the image unless it is there already, and return its name."""
    # Two layers, so that a new stand-in does not install the compilers again.
    programs = layers.derive(debian12, "el9-programs", [SCRIPTS / "programs"], online=True)
    inputs = [SCRIPTS / "disguise", SCRIPTS / "standins.py", SCRIPTS / "standins.ini"]
    return layers.derive(programs, "el9", inputs, online=False)
