"""How a host's RDMA stack differs from what is wanted. The plan and the module both judge by this."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._errors import Refused, refuse_if
from .._host.files import sha256
from .._slurm.values import HEADER
from . import ipoib, ipoib_files, stack, sysctl

Seen = Mapping[str, Any]

# On Debian, * does not cover root.
_LIMITS = "* - memlock unlimited\nroot - memlock unlimited\n"
# A partition's MTUs, less IPoIB's header. The kernel silently cuts a larger MTU down to these.
_FABRIC_MTUS = (252, 508, 1020, 2044)


@dataclass(frozen=True)
class Wanted:
    modules: Sequence[str] = ()
    sysctl: Mapping[str, str | None] = field(default_factory=dict)
    ipoib: Sequence[ipoib.Address] = ()
    unused: Sequence[str] = ()


@dataclass
class Gap:
    load: list[str] = field(default_factory=list)
    sysctl: dict[str, str] = field(default_factory=dict)
    # Only the files that differ. An empty text means that the file must go.
    files: dict[str, str] = field(default_factory=dict)
    # All of Weft's interfaces, those of them that are out of line, and its addresses that must go.
    links: list[ipoib.Link] = field(default_factory=list)
    stale: list[ipoib.Link] = field(default_factory=list)
    remove: list[tuple[str, str]] = field(default_factory=list)
    enable: bool = False
    warnings: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.load or self.sysctl or self.files or self.stale or self.remove or self.enable)


def read_modules(names: Iterable[str]) -> list[str]:
    """`rdma_modules`, spelt as the kernel lists them."""
    given = [name.strip() for name in names]
    refuse_if(
        f"rdma_modules: {name!r:.80} is not a module's name. Give it without path or options, as in ib_iser."
        for name in given
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,55}", name)
    )
    return list(dict.fromkeys(name.replace("-", "_") for name in given))


def find(wanted: Wanted, seen: Seen) -> Gap:
    """`seen` comes from `stack.observe`."""
    refuse_if(seen["problems"])
    gap = Gap()
    texts = {stack.LIMITS_FILE: _LIMITS, **_modules(gap, wanted, seen), **_sysctls(gap, wanted, seen)}
    texts.update(_addresses(gap, wanted, seen))
    for path, body in texts.items():
        text = body and f"{HEADER}\n{body}"
        if seen["files"].get(path) != (sha256(text.encode()) if text else None):
            gap.files[path] = text
    return gap


def _modules(gap: Gap, wanted: Wanted, seen: Seen) -> dict[str, str]:
    usual = [*seen["drivers"], *stack.CORE_MODULES]
    if seen["ports"] or seen["drivers"] or seen["driverless"]:
        usual += [stack.UMAD, *([stack.IPOIB] if wanted.ipoib else [])]
    # A vendor stack loads its own modules, in its own order.
    names = list(dict.fromkeys([*([] if seen["vendor"] else usual), *wanted.modules]))
    gap.load = [name for name in names if seen["modules"].get(name, "loadable") == "loadable"]
    lacking = [name for name in names if seen["modules"].get(name) == "unavailable"]
    if lacking:
        gap.warnings.append(
            f"cannot load the kernel modules {', '.join(lacking)}. Install the kernel's extras or take "
            "them off the blacklist; for a container, load them on its host."
        )
    return {stack.MODULES_FILE: "".join(f"{name}\n" for name in names)}


def _sysctls(gap: Gap, wanted: Wanted, seen: Seen) -> dict[str, str]:
    given = {name: value for name, value in wanted.sysctl.items() if value is not None}
    floors, fixed = sysctl.floors(wanted.sysctl, seen["sysctl"])
    if fixed:
        gap.warnings.append(
            f"cannot set {', '.join(fixed)}. For a container, raise them on its host. "
            "To leave one alone, set it to null in rdma_sysctl."
        )
    for name, value in {**floors, **given}.items():
        if (seen["sysctl"].get(name) or {}).get("value") != value:
            gap.sysctl[name] = value
    return {sysctl.FLOORS_FILE: sysctl.render(floors), sysctl.GIVEN_FILE: sysctl.render(given)}


def _addresses(gap: Gap, wanted: Wanted, seen: Seen) -> dict[str, str]:
    interfaces = seen["interfaces"]
    if wanted.ipoib and (stack.IPOIB in gap.load or set(seen["drivers"]) & set(gap.load)):
        # The interfaces have no names until the modules are loaded. The module looks again then.
        return {}
    if wanted.ipoib and not interfaces and (seen["ports"] or seen["driverless"]):
        gap.warnings.append(f"rdma_ipoib is not applied: there is no IPoIB interface. Load {stack.IPOIB}.")
        return {}
    placed = ipoib.place(wanted.ipoib, wanted.unused, seen)
    gap.links = _unclaimed(gap, placed, seen)
    ours = {(link["name"], address) for link in seen["ours"] for address in link["addresses"]}
    kept = {(link.name, address) for link in gap.links for address in link.addresses}
    gap.remove = sorted(
        (name, address)
        for name, address in ours - kept
        if address in interfaces.get(name, {}).get("addresses", [])
    )
    applied = {link["name"]: link["mtu"] for link in seen["ours"]}
    for link in gap.links:
        now = interfaces.get(link.name)
        if not now or not now["up"] or not set(link.addresses) <= set(now["addresses"]):
            gap.stale.append(link)
        elif link.mtu and link.mtu != now["mtu"]:
            cut = now["mtu"] in _FABRIC_MTUS and now["mtu"] < link.mtu <= ipoib.DATAGRAM_MTU
            if cut and applied.get(link.name) == link.mtu:
                gap.warnings.append(
                    f"{link.name} has an MTU of {now['mtu']}, not {link.mtu}. Raise its partition's MTU, "
                    "or lower the one in rdma_ipoib."
                )
            else:
                gap.stale.append(link)
    gap.enable = bool(gap.links) and not seen["enabled"]
    return ipoib_files.render(gap.links)


def _unclaimed(gap: Gap, links: Sequence[ipoib.Link], seen: Seen) -> list[ipoib.Link]:
    """The links that Weft may set up: its own, and those that nothing else has configured."""
    ours = {(link["name"], address) for link in seen["ours"] for address in link["addresses"]}
    foreign = {
        name: [address for address in each["addresses"] if (name, address) not in ours]
        for name, each in seen["interfaces"].items()
    }
    holders = {address.partition("/")[0]: name for name, held in foreign.items() for address in held}
    settled = {name for name, _ in ours}
    free, problems = [], []
    for link in links:
        theirs, master = foreign.get(link.name, []), seen["interfaces"].get(link.name, {}).get("master")
        taken = [ip for ip in (address.partition("/")[0] for address in link.addresses) if ip in holders]
        if link.name not in settled and set(link.addresses) <= set(theirs):
            gap.warnings.append(
                f"{link.name} already has {', '.join(link.addresses)} from elsewhere. Weft leaves it alone "
                "and does not restore it at boot. Remove it there, or from rdma_ipoib."
            )
        elif master:
            problems.append(f"rdma_ipoib: {link.name} is part of {master}. Name another interface.")
        elif link.name not in settled and theirs:
            problems.append(
                f"rdma_ipoib: {link.name} has {', '.join(theirs)}, which Weft did not set. Remove that from "
                "the host's network configuration, or name another interface."
            )
        elif taken:
            problems.append(
                f"rdma_ipoib: {taken[0]} is on {holders[taken[0]]}, not by Weft's doing. Remove it there."
            )
        else:
            free.append(link)
    if problems:
        raise Refused(*problems)
    return free
