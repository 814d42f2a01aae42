"""The files that keep IPoIB addresses over a reboot, whichever network manager the host has.

Weft sets the addresses itself, and tells NetworkManager and networkd to keep off those interfaces.
ifupdown only touches the interfaces that its own files list.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .._errors import Refused
from .ipoib import DATAGRAM_MTU, Link

SERVICE = "weft-ipoib.service"
SCRIPT = "/etc/weft/ipoib.sh"
UNIT = f"/etc/systemd/system/{SERVICE}"
ENABLED = f"/etc/systemd/system/multi-user.target.wants/{SERVICE}"
UDEV = "/etc/udev/rules.d/90-weft-ipoib.rules"
NETWORK_MANAGER = "/etc/NetworkManager/conf.d/99-weft-ipoib.conf"
NETWORKD = "/etc/systemd/network/00-weft-ipoib.network"
PATHS = (NETWORK_MANAGER, NETWORKD, SCRIPT, UNIT, UDEV)
# The addresses that Weft set, which are the only ones that it may take away.
RECORD = "/var/lib/weft/ipoib.json"
FORMAT = 1

_UNIT = f"""[Unit]
Description=IPoIB addresses
After=systemd-modules-load.service network-pre.target
Before=network-online.target
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart=/bin/sh {SCRIPT}
TimeoutStartSec=120

[Install]
WantedBy=multi-user.target
"""
# This covers an adapter that comes up late, and a driver that is reloaded. 32 is ARPHRD_INFINIBAND.
_UDEV = (
    'ACTION=="add", SUBSYSTEM=="net", ATTR{type}=="32", '
    f'TAG+="systemd", ENV{{SYSTEMD_WANTS}}+="{SERVICE}"\n'
)
_PRELUDE = """status=0
patience=60
there() { ip link show dev "$1" >/dev/null 2>&1; }
await() {
    until there "$1"; do
        [ "$patience" -gt 0 ] || { echo "There is no interface $1." >&2; return 1; }
        patience=$((patience - 1))
        sleep 1
    done
}
"""


def render(links: Sequence[Link]) -> dict[str, str]:
    """Each file's text, which is empty if it must not exist."""
    if not links:
        return dict.fromkeys(PATHS, "")
    names = [link.name for link in links]
    unmanaged = ";".join(f"interface-name:{name}" for name in names)
    steps = "".join(" &&\n    ".join(_steps(link)) + " || status=1\n" for link in links)
    return {
        NETWORK_MANAGER: f"[keyfile]\nunmanaged-devices+={unmanaged}\n",
        NETWORKD: f"[Match]\nName={' '.join(names)}\n\n[Link]\nUnmanaged=yes\n",
        SCRIPT: f'{_PRELUDE}{steps}exit "$status"\n',
        UNIT: _UNIT,
        UDEV: _UDEV,
    }


def _steps(link: Link) -> list[str]:
    name, parent = shlex.quote(link.name), shlex.quote(link.parent)
    steps = [f"await {parent}", f"ip link set dev {parent} up"]
    if link.pkey:
        # udev may start a second copy of this script, which then gets there first.
        add = f"ip link add link {parent} name {name} type ipoib pkey {link.pkey:#06x}"
        steps += [f"{{ there {name} || {add} || there {name}; }}", f"ip link set dev {name} up"]
    steps += [f"ip address replace {address} dev {name}" for address in link.addresses]
    # The MTU comes last, so that one which the adapter refuses does not cost the host its address.
    if link.mtu and link.mtu > DATAGRAM_MTU:
        mode = f"/sys/class/net/{name}/mode"
        steps.append(f"{{ grep -q connected {mode} || echo connected >{mode}; }}")
    if link.mtu:
        steps.append(f"ip link set dev {name} mtu {link.mtu}")
    return steps


def record(links: Sequence[Link]) -> str:
    return json.dumps({"format": FORMAT, "links": [asdict(link) for link in links]}) + "\n"


def recorded(text: str) -> list[dict[str, Any]]:
    if not text:
        return []
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise Refused(f"{RECORD}: a newer Weft wrote it. Upgrade the collection.")
        links = [Link(**each) for each in data["links"]]
        if all(isinstance(word, str) for link in links for word in [link.name, link.parent, *link.addresses]):
            return [asdict(link) for link in links]
    except (ValueError, LookupError, TypeError):
        pass
    raise Refused(
        f"{RECORD}: is damaged. Remove it, take rdma_ipoib's addresses off their interfaces, and run again."
    )
