"""A host's own addresses, and what names mean to it."""

from __future__ import annotations

import json
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from .commands import Runner

# Bridges of container engines and hypervisors: the same addresses on every host, reaching none.
_PRIVATE_BRIDGE = re.compile(r"docker\d|podman\d|virbr\d|cni|lxcbr\d|lxdbr\d|br-[0-9a-f]{12}")


def addresses(run: Runner) -> list[str]:
    """The addresses that other hosts can reach, those behind the default route first and IPv4 first."""
    routed = {route.get("dev") for route in _ip(run, "route", "show", "default")}
    found = [
        (link["ifname"] not in routed, entry["family"] != "inet", entry["local"])
        for link in _ip(run, "address")
        if not _PRIVATE_BRIDGE.match(link.get("ifname", ""))
        for entry in link.get("addr_info", [])
        if entry.get("scope") == "global" and not entry.get("temporary")
    ]
    return [address for *_, address in sorted(found, key=lambda row: row[:2])]


def _ip(run: Runner, *words: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(run(["ip", "-json", *words]).out))
    except ValueError:
        return []


def resolve(names: Iterable[str], seconds: float = 30) -> dict[str, list[str]]:
    """Each name's addresses: none if it is unknown. A name that got no answer in time is left out."""
    waiting = deque(dict.fromkeys(names))
    found: dict[str, list[str]] = {}

    def work() -> None:
        while True:
            try:
                name = waiting.popleft()
            except IndexError:
                return
            try:
                answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
                found[name] = sorted({str(answer[4][0]) for answer in answers})
            except (OSError, UnicodeError):
                found[name] = []

    # A look-up cannot be interrupted, so these threads must not keep the process alive.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(16, len(waiting)))]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    return dict(found)
