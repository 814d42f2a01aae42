"""The memory that the kernel has, which is what slurmd measures."""

from __future__ import annotations

import re

from .sysfs import Tree


def read(tree: Tree) -> tuple[int | None, list[str]]:
    """The total in MiB, and warnings."""
    match = re.search(r"(?m)^MemTotal:\s*([0-9]{1,18}) kB", tree.text("proc/meminfo"))
    if match:
        return int(match[1]) // 1024, []
    return None, [
        f"{tree.root / 'proc/meminfo'} gives no MemTotal, so the memory is unknown. "
        "Set RealMemory for this node in slurm_nodes."
    ]
