"""The little that we read from StateSaveLocation, because no command shows it."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

# A job_state file with no job in it is a header of about 40 bytes. One job takes many hundreds.
_HEADER_AT_MOST = 100


def holds_jobs(folder: Path) -> bool:
    try:
        return (folder / "job_state").stat().st_size > _HEADER_AT_MOST
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    except OSError:
        return True  # State that cannot be looked at may still hold jobs.


def cluster_name(folder: Path) -> str:
    try:
        return (folder / "clustername").read_text(errors="replace").partition("|")[0].strip()
    except (OSError, ValueError):
        return ""


def partition_lists(folder: Path, partitions: Iterable[str]) -> set[frozenset[str]]:
    """The lists of several partitions that jobs were submitted to, without knowing which jobs.

    Once such a job runs, the commands show only the partition that it runs in. The record's layout
    differs by release, but a string is always its length in four bytes, its text and a zero.
    """
    name = b"(?:%s)" % b"|".join(re.escape(each.encode()) for each in partitions)
    packed = re.compile(rb"\x00\x00(..)(%s(?:,%s)+)(?=\x00)" % (name, name), re.DOTALL)
    try:
        with (folder / "job_state").open("rb") as file:
            state = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return set()
    with state:
        found = set(packed.findall(state))
    return {
        frozenset(text.decode().split(","))
        for length, text in found
        if int.from_bytes(length, "big") == len(text) + 1
    }
