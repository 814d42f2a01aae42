"""Checks what a run with nothing to change costs, against one ping. Run: python benchmarks/converge.py

It replaces the lab, and removes it at the end.
"""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
NODES = 16
ROUNDS = 5
MOST_RATIO = 4
PING = "- hosts: all\n  gather_facts: false\n  tasks:\n    - ansible.builtin.ping:\n"


def run(*argv: str | Path) -> str:
    done = subprocess.run(
        argv,
        cwd=CHECKOUT,
        env={**os.environ, "ANSIBLE_FORCE_COLOR": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}`{' '.join(map(str, argv))}` failed.")
    return done.stdout


def play(playbook: Path) -> str:
    return run(Path(sys.executable).with_name("ansible-playbook"), playbook)


def seconds_unchanged(playbook: Path) -> float:
    """Time a run that must reach every host and change none."""
    start = time.perf_counter()
    output = play(playbook)
    seconds = time.perf_counter() - start
    unchanged = re.findall(r"^(?:ctl|n\d+) +: ok=[1-9]\d* +changed=0 +unreachable=0 +failed=0 ", output, re.M)
    if len(unchanged) != 1 + NODES:
        sys.exit(f"{output}{playbook.name} changed or missed a host, so its time says nothing.")
    return seconds


def measure(ping: Path, site: Path) -> dict[Path, list[float]]:
    print(f"Building a cluster of 1 + {NODES} hosts.", flush=True)
    run(CHECKOUT / "tools" / "lab", "up", "--nodes", str(NODES))
    play(site)
    # Untimed, so that every timed run starts with open SSH connections.
    play(ping)
    times: dict[Path, list[float]] = {ping: [], site: []}
    for _ in range(ROUNDS):
        for playbook, seconds in times.items():
            seconds.append(seconds_unchanged(playbook))
    return times


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        ping, site = Path(scratch) / "ping.yml", CHECKOUT / "site.yml"
        ping.write_text(PING)
        try:
            times = measure(ping, site)
        finally:
            run(CHECKOUT / "tools" / "lab", "down")
    for playbook, seconds in times.items():
        spread = f"median of {ROUNDS}, from {min(seconds):.1f} to {max(seconds):.1f}"
        print(f"{playbook.name}: {statistics.median(seconds):.1f} s ({spread})")
    ratio = statistics.median(times[site]) / statistics.median(times[ping])
    met = ratio <= MOST_RATIO
    print(f"ratio: {ratio:.2f}, target at most {MOST_RATIO}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
