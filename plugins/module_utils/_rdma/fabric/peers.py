"""The width and speed that a link should have, going by the links most like it.

Old adapters and old switches are slow by nature. So a link is compared with the narrowest circle of
like links that has a clear majority, and never expected to do what its switch does on no port. Where
there is only one like link, the better of the two counts.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from .model import GENERATIONS, SWITCH, Fabric, Link
from .owners import described_host

_DIGITS = re.compile(r"\d+")
_DRIVER = re.compile(r" (mlx\d|hfi1|qib|mthca)_?\d")
# How many of the narrowest circles are alike enough for a single peer to count.
_TWINS = 2
# From HDR on, half a port is a product (HDR100, NDR200), and the same chip serves both.
_SPLIT_FROM = GENERATIONS.index("HDR")
_ONE_LANE_FROM = GENERATIONS.index("XDR")


def expected(fabric: Fabric) -> list[tuple[int, int]]:
    """The lanes and the generation for each of the fabric's links, or 0 where its peers do not tell."""
    links = fabric.links
    numbers: dict[Hashable, int] = {}
    close: list[list[int]] = []
    wide: list[list[int]] = []
    for link in links:
        for circles, names in zip((close, wide), _circles(link, fabric)):
            circles.append([numbers.setdefault(name, len(numbers)) for name in names])
    both = [one + other for one, other in zip(close, wide)]
    maybe_split = [link.lanes == 2 and link.generation >= _SPLIT_FROM for link in links]
    for_width = [near if split else every for near, every, split in zip(close, both, maybe_split)]
    lanes = _usual(links, [link.lanes for link in links], both, for_width)
    generations = _usual(links, [link.generation for link in links], both, both)
    return [
        (4 if link.lanes == 1 and usual <= 1 and link.generation < _ONE_LANE_FROM else usual, generation)
        for link, usual, generation in zip(links, lanes, generations)
    ]


def _circles(link: Link, fabric: Fabric) -> tuple[list[Hashable], list[Hashable]]:
    """The groups of like links, narrowest first: those alike in role, and those alike only in their chips."""
    a, b = link.ends
    near, far = fabric.models.get(a.guid, ""), fabric.models.get(b.guid, "")
    if a.kind == SWITCH:
        return [("parallel", a.guid, b.guid), ("trunk", *sorted((near, far)))], []
    host = described_host(a.description)
    # gpu07 is like gpu12, and its mlx5_3 most like theirs.
    family = _DIGITS.sub("#", host) if host else a.description
    device = a.description[len(host) :] if host else ""
    # --ports shows no chips, but a driver's name tells an old adapter from a new one.
    driver = _DRIVER.match(device)
    kind = near, driver[1] if driver else "", family
    close: list[Hashable] = [
        ("device", b.guid, kind, device),
        ("device", far, kind, device),
        ("family", b.guid, kind),
        ("family", far, kind),
    ]
    return close, [("chip", b.guid, near), ("chip", far, near)] if near else []


def _usual(
    links: Sequence[Link], values: Sequence[int], members: Sequence[list[int]], asked: Sequence[list[int]]
) -> list[int]:
    sizes = Counter(circle for value, circles in zip(values, members) if value for circle in circles)
    votes: dict[int, Counter[int]] = {value: Counter() for value in values if value}
    best: dict[str, int] = {}
    for link, value, circles in zip(links, values, members):
        if value:
            votes[value].update(circles)
        for end in link.ends:
            if end.kind == SWITCH:
                best[end.guid] = max(best.get(end.guid, 0), value)
    majority = {
        circle: value
        for value, counts in votes.items()
        for circle, count in counts.items()
        if count > 1 and 2 * count > sizes[circle]
    }
    better = {circle: value for value in sorted(votes) for circle in votes[value] if sizes[circle] == 2}
    usual = []
    for link, circles in zip(links, asked):
        value = next((majority[circle] for circle in circles if circle in majority), 0)
        value = value or next((better[circle] for circle in circles[:_TWINS] if circle in better), 0)
        usual.append(min(value, best.get(link.a.guid, value), best.get(link.b.guid, value)))
    return usual
