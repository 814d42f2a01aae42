"""The weft_node fact: what one machine has, read from its files alone."""

from __future__ import annotations

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._errors import Refused
from .._rdma import ports
from . import cpu, gpus, memory
from .sysfs import Tree

FORMAT = 1


def read(root: Path) -> tuple[dict[str, Any], list[str]]:
    """The fact for the machine, live or saved, below root, and warnings."""
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise Refused(f"{root} is not a folder. Give the folder that holds a machine's sys and proc.")
    tree = Tree(root)
    topology = cpu.topology(tree)
    layout, cpu_warnings = cpu.layout(topology)
    memory_mib, memory_warnings = memory.read(tree)
    found_gpus, gpu_warnings = gpus.read(tree, topology)
    fact = {
        "format": FORMAT,
        "cpu": layout,
        "memory_mib": memory_mib,
        "gpus": found_gpus,
        "rdma": [asdict(port) for port in ports.read(tree)],
    }
    return fact, cpu_warnings + memory_warnings + gpu_warnings
