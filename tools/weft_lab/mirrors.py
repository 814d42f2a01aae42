"""The addresses of an image's package mirrors."""

from __future__ import annotations

import re
import socket

from .system import podman


def addresses(built: str) -> dict[str, str]:
    """Resolve the names that the image's apt uses, since the hosts have no resolver."""
    apt = "cat /etc/apt/sources.list; apt-config dump Acquire::http::Proxy"
    text = podman("run", "--rm", "--network=none", built, "sh", "-c", apt)
    found = {}
    for name in sorted(set(re.findall(r"https?://(?:[^/@\s]*@)?([\w.-]+)", text))):
        try:
            found[name] = socket.gethostbyname(name)
        except OSError:
            print(f"{name} does not resolve, so the hosts can install only the packages in their cache.")
    return found
