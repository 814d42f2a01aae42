"""What each host's RDMA ports must show: what is declared, or else what most like nodes have."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._errors import refuse_if
from ..._rdma import expected, link_check
from ..._rdma.expected import Expect
from ..._rdma.link_check import is_named
from ..._rdma.ports import ETHERNET, Port
from .context import Context, Entry
from .norms import Norm, Norms


@dataclass(frozen=True)
class _Declared:
    # By "" (all ports), DEVICE or DEVICE/PORT.
    expect: dict[str, Expect]
    unused: list[str]


@dataclass(frozen=True)
class _Host:
    ports: list[Port]
    declared: _Declared
    # The ports that are judged, by name.
    used: dict[str, Norm]
    build: Hashable


def wanted(context: Context) -> dict[str, Entry]:
    """For each host with a port, what `link_check.judge_json` and `rdma_link_check` take."""
    return {name: _entry(host) for name, host in _hosts(context).items()}


def warnings(context: Context) -> Iterator[tuple[str, str]]:
    hosts = _hosts(context)
    for name, host in hosts.items():
        if name in context.surveys:
            seen = [Port.from_json(port) for port in context.surveys[name].get("node", {}).get("rdma", ())]
            yield from ((name, text) for text in _shortfalls(host, seen, bool(context.managers)))
            yield from ((name, text) for text in _blind_spots(host))
    yield from _fewer_adapters(hosts)
    known = {name for host in hosts.values() for port in host.ports for name in (port.name, port.device)}
    for name, host in hosts.items():
        for unknown in (unused for unused in host.declared.unused if unused not in known):
            yield name, f"rdma_unused_ports: no host has {unknown}. Use the names that ibstat shows."


def _hosts(context: Context) -> dict[str, _Host]:
    declared = _declarations(context)
    ports = {host: [Port.from_json(port) for port in records] for host, records in context.ports.items()}
    voters = {
        host: [port for port in own if not is_named(port, declared[host].unused)]
        for host, own in ports.items()
    }
    norms = Norms(voters, context.hardware)
    return {
        host: _Host(own, declared[host], _used(host, voters[host], declared[host], norms), norms.build(host))
        for host, own in ports.items()
    }


def _declarations(context: Context) -> dict[str, _Declared]:
    declared = {}
    hosts_by_problem: dict[str, list[str]] = defaultdict(list)
    for host in dict.fromkeys([*context.ports, *context.own]):
        own, reader = context.own.get(host, {}), expected.Reader()
        general, by_port = own.get("rdma_expect"), None
        if isinstance(general, Mapping):
            general, by_port = {k: v for k, v in general.items() if k != "ports"}, general.get("ports")
        expect = {"": reader.expect("rdma_expect", general), **reader.by_port("rdma_expect.ports", by_port)}
        declared[host] = _Declared(expect, reader.names("rdma_unused_ports", own.get("rdma_unused_ports")))
        for problem in dict.fromkeys(reader.problems):
            hosts_by_problem[problem].append(host)
    refuse_if(
        f"{hosts[0]}{f' and {len(hosts) - 1} more' if len(hosts) > 1 else ''}: {problem}"
        for problem, hosts in hosts_by_problem.items()
    )
    return declared


def _used(host: str, ports: Sequence[Port], declared: _Declared, norms: Norms) -> dict[str, Norm]:
    norm = {port.name: norms.of(host, port) for port in ports}
    cabled = [port for port in ports if norms.should_link(host, port)]
    spare = [port for port in ports if port.has_link and port not in cabled]
    for index, port in enumerate(cabled):
        twins = (other for other in spare if (other.model, other.link_layer) == (port.model, port.link_layer))
        twin = None if port.has_link else next(twins, None)
        if twin:
            # The cable is merely in another socket than on the other nodes.
            spare.remove(twin)
            cabled[index], norm[twin.name] = twin, norm[port.name]
    general = declared.expect[""]
    of_layer = [port for port in ports if norm[port.name].expect.link_layer == general.link_layer]
    pool = of_layer if general.link_layer and of_layer else list(ports)
    chosen = [port for port in pool if port in cabled] or [port for port in pool if port in spare]
    if not chosen and general.to_json():
        # Whoever declares a figure means some port to show it.
        chosen = _fabric(pool, norm)[:1]
    fabric = _fabric(chosen, norm)
    return {port.name: norm[port.name] for port in ports if port in fabric or is_named(port, declared.expect)}


def _fabric(ports: Sequence[Port], norm: Mapping[str, Norm]) -> list[Port]:
    """The ports that carry jobs. Slower Ethernet beside them is the management network, cabled any way."""
    infiniband = [port for port in ports if norm[port.name].expect.link_layer != ETHERNET]
    if infiniband or not ports:
        return infiniband
    fastest = max(ports, key=lambda port: norm[port.name].expect.rate_gbps or 0)
    return [port for port in ports if port.model == fastest.model]


def _entry(host: _Host) -> Entry:
    declared = host.declared
    by_port = {
        port.name: _merge(
            expected.for_port(declared.expect, port.device, port.port), host.used[port.name].expect
        )
        for port in host.ports
        if port.name in host.used
    }
    devices = {port.device for port in host.ports}
    for name, expect in declared.expect.items():
        if name and name not in devices:
            by_port.setdefault(name if "/" in name else f"{name}/1", expect)
    idle = [
        port.name for port in host.ports if port.name not in host.used and not is_named(port, declared.unused)
    ]
    return {
        "expect": declared.expect[""].to_json(),
        "expect_ports": {name: expect.to_json() for name, expect in by_port.items()},
        "unused": sorted({*declared.unused, *idle}),
    }


def _merge(declared: Expect, norm: Expect) -> Expect:
    # A rate and a width go together: 100 Gb/s is 4X EDR, and 2X HDR too.
    if declared.rate_gbps or declared.width not in (None, norm.width):
        norm = replace(norm, rate_gbps=None, width=None)
    return declared.over(norm)


def _shortfalls(host: _Host, seen: Sequence[Port], will_manage: bool) -> Iterator[str]:
    if will_manage:
        # The ports of a cold fabric wait for the subnet manager that this run starts.
        seen = [
            replace(port, state="ACTIVE", lid=None, sm_lid=None) if link_check.lacks_manager(port) else port
            for port in seen
        ]
    expect, unused = expected.from_json(_entry(host))
    for verdict in link_check.judge(seen, expect, unused, {}):
        yield from verdict.problems


def _blind_spots(host: _Host) -> Iterator[str]:
    for port in host.ports:
        norm = host.used.get(port.name)
        rate = expected.for_port(host.declared.expect, port.device, port.port).rate_gbps
        if norm and norm.usual_gbps and not rate and port.rate_gbps == norm.expect.rate_gbps:
            yield (
                f"{port.name}: runs at {port.rate_gbps:g} Gb/s, and most like nodes at {norm.usual_gbps:g}. "
                "So many do that it is taken as meant. Set rdma_expect.rate_gbps to say which is right."
            )
    infiniband = [
        port
        for port in host.ports
        if port.link_layer != ETHERNET and not is_named(port, host.declared.unused)
    ]
    if infiniband and not any(port.name in host.used or port.has_link for port in infiniband):
        yield (
            f"{infiniband[0].name}: has no link, here or on most like nodes, so it is not checked. "
            "Cable it and run again, or list it in rdma_unused_ports."
        )


def _fewer_adapters(hosts: Mapping[str, _Host]) -> Iterator[tuple[str, str]]:
    """A node that was built with fewer adapters looks just like one that lost some, so this only warns."""
    layouts = {
        name: frozenset((port.name, port.model) for port in host.ports) for name, host in hosts.items()
    }
    votes: dict[Hashable, Counter[frozenset[tuple[str, str | None]]]] = defaultdict(Counter)
    for name, host in hosts.items():
        if host.build is not None:
            votes[host.build][layouts[name]] += 1
    usual = {build: count.most_common(1)[0][0] for build, count in votes.items()}
    for name, host in hosts.items():
        if layouts[name] < usual.get(host.build, frozenset()):
            known = {*host.declared.unused, *host.declared.expect}
            for port in sorted(port for port, _ in usual[host.build] - layouts[name]):
                if not known & {port, port.partition("/")[0]}:
                    remedy = "Check the adapter, or list it in rdma_unused_ports."
                    yield name, f"{port}: most like nodes have it, but not this one. {remedy}"
