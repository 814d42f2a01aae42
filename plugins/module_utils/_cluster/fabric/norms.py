"""What is normal for an RDMA port, going by the same port of like nodes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._rdma.expected import Expect, lanes
from ..._rdma.link_check import is_one_lane
from ..._rdma.ports import ETHERNET, INFINIBAND, Port

# This many ports with one lower rate, and this share of their like, are an older rack, not bad cables.
RACK_PORTS, RACK_SHARE = 4, 0.1


@dataclass(frozen=True)
class Norm:
    expect: Expect
    ports: int
    linked: int
    # The rate of most, where a slower generation beside them has lowered the one in `expect`.
    usual_gbps: float | None = None


def _most(values: Iterable[Any]) -> Any:
    """The commonest known value, and the greater one on a tie."""
    votes = Counter(value for value in values if value)
    return max(votes, key=lambda value: (votes[value], value), default=None)


def _norm(ports: Sequence[Port]) -> Norm:
    linked = [port for port in ports if port.has_link]
    layer = _most(port.link_layer for port in linked or ports)
    voters = [port for port in linked if port.link_layer == layer]
    # Ethernet drivers make a width up from the rate. One lane of InfiniBand is never the norm.
    speeds = Counter(
        (port.rate_gbps, lanes(port.width) if port.width and layer == INFINIBAND else 0)
        for port in voters
        if port.rate_gbps and not is_one_lane(port)
    )
    usual = _most(speeds.elements())
    rack = max(RACK_PORTS, RACK_SHARE * len(voters))
    normal = [speed for speed, count in speeds.items() if speed == usual or count >= rack]
    rate = min((gbps for gbps, _ in normal), default=None)
    width = min((count for _, count in normal), default=0)
    # A lone adapter cannot vouch for its own PCIe link.
    slots = ports if len(ports) > 1 else []
    expect = Expect(
        rate_gbps=rate,
        width=f"{width}X" if width else None,
        link_layer=layer if layer in (INFINIBAND, ETHERNET) else None,
        # An IPoIB interface's MTU changes with its mode, and with being up.
        mtu=_most(port.mtu for port in voters) if layer == ETHERNET else None,
        pcie_gts=_most(port.pcie_gts for port in slots),
        pcie_width=_most(port.pcie_width for port in slots),
    )
    return Norm(expect, len(ports), len(linked), usual[0] if usual and usual[0] != rate else None)


def _below(norm: Any, capability: Any) -> Any:
    """A norm counts only where it excuses a PCIe link, so that a lesser slot is never held to it."""
    return norm if norm and capability and norm < capability else None


class Norms:
    """Like nodes have the same adapter under the same name, and as many CPUs and GPUs."""

    def __init__(
        self, ports: Mapping[str, Sequence[Port]], hardware: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self._ports = ports
        self._builds = {
            host: (parts.get("cpu", {}).get("cpus"), len(parts.get("gpus", ())))
            for host, parts in hardware.items()
        }
        groups: dict[Hashable, list[Port]] = defaultdict(list)
        for host, own in ports.items():
            for port in own:
                for circle in self._circles(host, port):
                    groups[circle].append(port)
        self._norms = {circle: _norm(members) for circle, members in groups.items()}

    def build(self, host: str) -> Hashable:
        return self._builds.get(host)

    def _circles(self, host: str, port: Port) -> list[Hashable]:
        """The groups that a port is in, from the most alike outwards."""
        circles: list[Hashable] = [(port.model, port.name, self.build(host)), (port.model, port.name)]
        # Names follow the slot. Only an adapter that is the host's one of its model is known without it.
        if (
            port.model
            and len({other.device for other in self._ports[host] if other.model == port.model}) == 1
        ):
            circles.append((port.model, port.port))
        return circles

    def _around(self, host: str, port: Port) -> tuple[Norm, Norm]:
        """The norm among like nodes, and the nearest one that rests on more than this port."""
        norms = [self._norms[circle] for circle in self._circles(host, port)]
        return norms[0], next((norm for norm in norms if norm.ports > 1), norms[0])

    def of(self, host: str, port: Port) -> Norm:
        alike, norm = self._around(host, port)
        if norm.expect.link_layer != alike.expect.link_layer:
            norm = alike
        gts = _below(norm.expect.pcie_gts, port.pcie_max_gts)
        width = _below(norm.expect.pcie_width, port.pcie_max_width)
        return replace(norm, expect=replace(norm.expect, pcie_gts=gts, pcie_width=width))

    def should_link(self, host: str, port: Port) -> bool:
        alike, norm = self._around(host, port)
        cabled = any(other.has_link for other in self._ports[host] if other.model == port.model)
        if alike.ports == 1 and cabled:
            # A host of its own kind may well have fewer cables than the others.
            return port.has_link
        if 2 * norm.linked == norm.ports and norm.expect.link_layer == ETHERNET:
            # One uplink among two on-board ports proves little, unless it is a like node's only link.
            return port.has_link or (norm is alike and not any(other.has_link for other in self._ports[host]))
        return 2 * norm.linked >= norm.ports
