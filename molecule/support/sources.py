"""Slurm's source for the scenarios that build it."""

import hashlib
import subprocess
from functools import cache
from pathlib import Path

from lab_site import CHECKOUT

VERSION = "24.11.5"
QUICK = {
    "slurm_build_cflags": "-O0",
    "slurm_build_configure_options": ["--disable-static", "--disable-debug"],
}


@cache
def tarball():
    done = subprocess.run(
        [CHECKOUT / "tools/lab", "source", "--version", VERSION], check=True, stdout=subprocess.PIPE
    )
    return Path(done.stdout.decode().strip())


def named(path):
    """The value of slurm_source for a file."""
    return {"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
