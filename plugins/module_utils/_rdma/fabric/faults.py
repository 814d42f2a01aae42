"""One entry a bad cable, named by both of its ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from . import names, peers
from .model import GENERATIONS, SWITCH, End, Fabric, Link
from .owners import Owners


def find(
    fabric: Fabric,
    best: Sequence[Link],
    gone: Sequence[Link],
    errors: Mapping[str, Sequence[str]],
    owners: Owners,
) -> list[dict[str, Any]]:
    """`best` holds each of the fabric's links at its best, and `errors` what is wrong with each port."""
    words = _Words(fabric, gone, owners)
    found = [(link, {"vanished": "the link is gone"}) for link in gone]
    for link, past, (lanes, generation) in zip(fabric.links, best, peers.expected(fabric)):
        causes = {}
        if 0 < link.lanes < max(lanes, past.lanes):
            causes["narrow"] = f"runs at {link.width}, expected {max(lanes, past.lanes)}X"
        if 0 < link.generation < max(generation, past.generation):
            causes["slow"] = f"runs at {link.speed}, expected {GENERATIONS[max(generation, past.generation)]}"
        counted = [
            f"{text}{where}"
            for end, where in ((link.a, ""), (link.b, " at the far end"))
            for text in errors.get(end.key, ())
        ]
        if counted:
            causes["erroring"] = ", ".join(counted)
        if causes:
            found.append((link, causes))
    found.sort(key=lambda each: (each[0].b.guid, each[0].b.port, each[0].a))
    return [words.entry(link, causes) for link, causes in found]


class _Words:
    def __init__(self, fabric: Fabric, gone: Sequence[Link], owners: Owners) -> None:
        self.owners = owners
        switches = {end.guid: end.description for link in gone for end in link.ends if end.kind == SWITCH}
        switches.update((switch.guid, switch.description) for switch in fabric.switches)
        self.switches = names.switches(switches)

    def place(self, end: End) -> str:
        return names.end(end, self.switches, self.owners.of_end(end))

    def entry(self, link: Link, causes: dict[str, str]) -> dict[str, Any]:
        remedy = "reseat or replace that cable"
        if "vanished" in causes:
            remedy = f"check that both ends have power, then {remedy}"
        return {
            "kind": next(iter(causes)),
            "kinds": list(causes),
            "a": link.a.to_json(),
            "b": link.b.to_json(),
            "hosts": sorted({host for host in map(self.owners.of_end, link.ends) if host}),
            "message": f"{self.place(link.a)}: {'; '.join(causes.values())}. "
            f"The far end is {self.place(link.b)}: {remedy}.",
        }
