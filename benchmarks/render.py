"""Checks that rendering grows in step with the cluster. Run: python benchmarks/render.py"""

from __future__ import annotations

import resource
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "collections"))

from ansible_collections.weft.hpc.plugins.module_utils._slurm.render import Request, render
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release

SMALL, LARGE = 1_000, 10_000
ROUNDS = 5
MOST_RATIO = 12
MOST_MB = 300

# group: cores a socket, MiB, GPU vendor, GPU type, GPUs
KINDS = {
    "cpu": (32, 257_500, "", "", 0),
    "fat": (64, 2_063_000, "", "", 0),
    "nvidia": (48, 1_031_000, "nvidia", "h100", 8),
    "amd": (24, 515_000, "amd", "mi300x", 4),
}
MIX = ["cpu", "cpu", "nvidia", "cpu", "fat", "cpu", "amd"]


def measured(kind: str, index: int) -> dict[str, Any]:
    cores, memory, vendor, model, count = KINDS[kind]
    files = [
        f"/dev/nvidia{at}" if vendor == "nvidia" else f"/dev/dri/renderD{128 + at}" for at in range(count)
    ]
    return {
        "cpu": {"sockets": 2, "cores_per_socket": cores, "threads_per_core": 2, "cpus": 4 * cores},
        "memory_mib": memory - index % 40,
        "gpus": [
            {"vendor": vendor, "type": model, "file": file, "socket": 2 * at // count}
            for at, file in enumerate(files)
        ],
    }


def site(size: int) -> Request:
    """Unlike nodes alternate, which is the worst case for folding."""
    kinds = {f"node{index:05d}": MIX[index % len(MIX)] for index in range(size)}
    return Request(
        Release(24, 11),
        controllers=["ctl1", "ctl2"],
        facts={name: measured(kind, index) for index, (name, kind) in enumerate(kinds.items())},
        nodes=[
            {"name": f"node[{first:05d}-{first + 49:05d}]", "Features": f"rack{first // 50}"}
            for first in range(0, size, 50)
        ],
        node_defaults={
            name: {"NodeAddr": f"10.1.{at // 250}.{at % 250 + 1}"} for at, name in enumerate(kinds)
        },
        groups={group: [name for name, kind in kinds.items() if kind == group] for group in KINDS},
        partitions=[
            {"name": "all", "Nodes": "ALL"},
            {"name": "gpu", "groups": ["nvidia", "amd"]},
            {"name": "half", "Nodes": f"node[00000-{size // 2:05d}]"},
            *({"name": group} for group in KINDS),
        ],
    )


def seconds(request: Request, repeats: int) -> float:
    """CPU time of one rendering, so that other work on the machine counts for little."""
    start = time.process_time()
    for _ in range(repeats):
        if len(render(request).nodes) != len(request.facts):
            raise SystemExit("Some nodes were not rendered.")
    return (time.process_time() - start) / repeats


def main() -> int:
    requests = site(SMALL), site(LARGE)
    # The sizes take turns and run equally long, so that a slow spell of the machine hits both.
    rounds = [(seconds(requests[0], LARGE // SMALL), seconds(requests[1], 1)) for _ in range(ROUNDS)]
    small, large = map(min, zip(*rounds))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"render {SMALL:,} nodes: {small:.3f} s")
    print(f"render {LARGE:,} nodes: {large:.3f} s")
    print(f"ratio: {large / small:.1f} (target: at most {MOST_RATIO})")
    print(f"peak memory of the process: {peak_mb:.0f} MB (target: under {MOST_MB})")
    return 0 if large / small <= MOST_RATIO and peak_mb < MOST_MB else 1


if __name__ == "__main__":
    sys.exit(main())
