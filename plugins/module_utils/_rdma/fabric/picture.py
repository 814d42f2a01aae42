"""A fabric as SVG: the top switches on the left, and a row for each leaf with its adapters.

The tree lies on its side, so that a larger fabric makes the page longer and never its text smaller.
"""

from __future__ import annotations

import html
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..._slurm.hostlist import natural_key
from .model import plain
from .picture_plan import NO_SWITCH, Cable, plan
from .report_names import end_name

_MARGIN, _HEAD = 44, 30
_BOX_HEIGHT, _LINE, _LETTER = 20, 23, 6.8
_STRIP = 704
_FEW_ADAPTERS = 96


def text(value: object) -> str:
    """Safe in an element and in a quoted attribute."""
    return html.escape(plain(value))


def svg(report: Mapping[str, Any]) -> str:
    return _Picture(report).draw()


def _fit(words: str, width: float) -> str:
    """Shortened in the middle, as names in a series differ at their end."""
    room = int(width / _LETTER)
    return words if len(words) <= room else f"{words[: (room - 1) // 2]}…{words[-(room // 2) :]}"


def _badge(x: float, y: float, fault: Mapping[str, Any]) -> str:
    number = fault["number"]
    width = 10 + 7 * len(str(number))
    return (
        f'<a class="badge" id="cable-{number}" href="#fault-{number}"><title>{text(fault["message"])}</title>'
        f'<rect x="{x - width / 2:.0f}" y="{y - 8:.0f}" width="{width}" height="16" rx="8"/>'
        f'<text x="{x:.0f}" y="{y + 4:.0f}">{number}</text></a>'
    )


def _kind(fault: Mapping[str, Any]) -> str:
    return "bad vanished" if "vanished" in fault["kinds"] else "bad"


class _Picture:
    def __init__(self, report: Mapping[str, Any]) -> None:
        self.labels: Mapping[str, str] = report["labels"]
        self.hosts = {adapter["guid"]: adapter["host"] for adapter in report["fabric"]["adapters"]}
        self.plan = plan(report)
        columns = self.plan.columns
        longest = max((len(self.labels[guid]) for guid in self.plan.levels), default=0)
        self.box = min(max(int(longest * _LETTER) + 14, 90), 200 if len(columns) < 3 else 150)
        self.step = self.box + (220 if len(columns) < 3 else 110)
        self.leaf_x = _MARGIN + (len(columns) - 1) * self.step
        self.strip_x = self.leaf_x + self.box + 20
        self.named = sum(map(len, self.plan.drops.values())) <= _FEW_ADAPTERS
        self.cell = 176 if self.named else 22
        self.across = _STRIP // self.cell

        # Adapters on a higher switch, or on none, get rows below the leaves.
        others = set(self.plan.drops) - set(columns[0])
        self.rows = columns[0] + sorted(others, key=lambda guid: natural_key(self.labels.get(guid, "")))
        self.row_y: dict[str, int] = {}
        bottom = _HEAD + 10
        for guid in self.rows:
            self.row_y[guid] = bottom
            lines = max(1, -(-len(self.plan.drops.get(guid, ())) // self.across))
            bottom += lines * _LINE + (18 if self.named else 22)
        self.height = max(bottom, _HEAD + 10 + max(map(len, columns)) * (_LINE + 3))
        self.at = {guid: (self.leaf_x, self.row_y[guid]) for guid in columns[0]}
        for depth, column in enumerate(columns[1:], 1):
            share = (self.height - _HEAD - 10) / len(column)
            for index, guid in enumerate(column):
                y = _HEAD + 10 + int(share * (index + 0.5)) - _BOX_HEIGHT // 2
                self.at[guid] = (self.leaf_x - depth * self.step, y)

    def draw(self) -> str:
        width = self.strip_x + _STRIP + 10
        parts = [*self._headings(), *self._switches(), *self._bad_trunks()]
        parts += (part for guid in self.rows for part in self._row(guid))
        return (
            f'<svg viewBox="0 0 {width} {self.height}" '
            f'style="max-width:{width}px;min-width:{width * 3 // 4}px" '
            'role="group" aria-label="The switches, cables and adapters of the fabric">\n'
            + "\n".join(parts)
            + "\n</svg>"
        )

    def _headings(self) -> Iterator[str]:
        for depth, column in enumerate(self.plan.columns):
            if column:
                title = f"Level {self.plan.levels[column[0]]}" if depth else "Leaves"
                x = self.leaf_x - depth * self.step
                yield f'<text class="head" x="{x}" y="18">{title} ({len(column)})</text>'
        yield f'<text class="head" x="{self.strip_x}" y="18">Adapters, by switch port</text>'

    def _curve(self, one: str, other: str, bend: int = 0) -> tuple[int, ...]:
        """From a point, by way of a second, to a third."""
        (x1, y1), (x2, y2) = sorted((self.at[one], self.at[other]))
        y1, y2 = y1 + _BOX_HEIGHT // 2, y2 + _BOX_HEIGHT // 2
        if x1 == x2:
            return x1, y1, x1 - 60, (y1 + y2) // 2 + bend, x2, y2
        return x1 + self.box, y1, (x1 + self.box + x2) // 2, (y1 + y2) // 2 + bend, x2, y2

    def _path(self, one: str, other: str, bend: int = 0) -> str:
        return "M{} {}Q{} {} {} {}".format(*self._curve(one, other, bend))

    def _switches(self) -> Iterator[str]:
        peers: dict[str, Counter[str]] = defaultdict(Counter)
        for cable in self.plan.trunks:
            if not (cable.fault and "vanished" in cable.fault["kinds"]):
                peers[cable.near["guid"]][cable.far["guid"]] += 1
                peers[cable.far["guid"]][cable.near["guid"]] += 1
        pairs = [(one, other) for one in peers for other in peers[one] if one < other]
        # A full mesh would hide the faults behind it.
        opacity = max(0.16, min(0.9, (12 / max(1, len(pairs))) ** 0.4))
        yield f'<path class="trunk" opacity="{opacity:.2f}" d="{"".join(self._path(*p) for p in pairs)}"/>'
        for guid, (x, y) in self.at.items():
            gone = guid in self.plan.gone
            title = "no longer seen" if gone else f"{sum(peers[guid].values())} cables to other switches"
            yield (
                f'<g class="switch{" gone" * gone}">'
                f'<path d="{"".join(self._path(guid, other) for other in peers[guid])}"/>'
                f"<title>{text(self.labels[guid])}, {text(guid)}: {title}</title>"
                f'<rect x="{x}" y="{y}" width="{self.box}" height="{_BOX_HEIGHT}" rx="3"/>'
                f'<text x="{x + 6}" y="{y + 14}">{text(_fit(self.labels[guid], self.box - 10))}</text></g>'
            )

    def _bad_trunks(self) -> Iterator[str]:
        beside: Counter[frozenset[str]] = Counter()
        taken: set[tuple[int, int]] = set()
        badges = []
        for cable in self.plan.trunks:
            if not cable.fault:
                continue
            one, other = cable.near["guid"], cable.far["guid"]
            earlier = beside[frozenset((one, other))]
            beside[frozenset((one, other))] += 1
            bend = (earlier + 1) // 2 * (36 if earlier % 2 else -36)
            yield f'<path class="{_kind(cable.fault)}" d="{self._path(one, other, bend)}"/>'
            x1, y1, xm, ym, x2, y2 = self._curve(one, other, bend)
            for t in (0.8, 0.6, 0.4, 0.2, 0.5):
                x = (1 - t) ** 2 * x1 + 2 * t * (1 - t) * xm + t**2 * x2
                y = (1 - t) ** 2 * y1 + 2 * t * (1 - t) * ym + t**2 * y2
                if not {(int(x) // 20, int(y) // 16 + step) for step in (-1, 0, 1)} & taken:
                    break
            taken.add((int(x) // 20, int(y) // 16))
            badges.append(_badge(x, y, cable.fault))
        yield from badges

    def _row(self, guid: str) -> Iterator[str]:
        top, cables = self.row_y[guid], self.plan.drops.get(guid, [])
        if self.plan.levels.get(guid) != 1:
            where = "no switch" if guid == NO_SWITCH else _fit(f"on {self.labels[guid]}", self.box)
            yield f'<text class="note" x="{self.leaf_x}" y="{top + 14}">{text(where)}</text>'
        if not cables:
            return
        yield f'<path class="trunk" d="M{self.strip_x - 20} {top + 10}h20"/>'
        badges = []
        for index, cable in enumerate(cables):
            line, place = divmod(index, self.across)
            x, y = self.strip_x + place * self.cell, top + line * _LINE
            yield self._cell(cable, x, y)
            if cable.fault:
                badges.append(_badge(x + self.cell - 12, y - 5, cable.fault))
        yield from badges
        if not self.named:
            caption = text(_fit(self._caption(cables), _STRIP))
            yield f'<text class="note" x="{self.strip_x}" y="{y + 33}">{caption}</text>'

    def _host(self, cable: Cable) -> str:
        gone = cable.fault["hosts"] if cable.fault else ()
        return plain(self.hosts.get(cable.far["guid"]) or next(iter(gone), ""))

    def _caption(self, cables: list[Cable]) -> str:
        hosts = [self._host(cable) for cable in cables]
        names = sorted(set(hosts) - {""}, key=natural_key)
        if len(names) > 3:
            names = [names[0], f"{names[1]} … {names[-1]}"]
        return ", ".join(names + [f"{hosts.count('')} with no host name"] * ("" in hosts))

    def _cell(self, cable: Cable, x: int, y: int) -> str:
        far, near = (end_name(end, self.labels, self.hosts) for end in (cable.far, cable.near))
        title = f"{far} to {near} {cable.rate}"
        words = str(cable.near["port"])
        if self.named:
            start = words if cable.near["kind"] == "switch" else f"{self.labels[cable.near['guid']]} to"
            words = f"{start} {self.labels[cable.far['guid']]}"
            if len(words) * _LETTER > self.cell - 8 and self._host(cable):
                words = f"{start} {self._host(cable)}"
            words = _fit(words, self.cell - 8)
        return (
            f'<g class="cell {_kind(cable.fault) if cable.fault else "ok"}"><title>{text(title)}</title>'
            f'<rect x="{x}" y="{y}" width="{self.cell - 3}" height="{_BOX_HEIGHT}" rx="2"/>'
            f'<text x="{x + 3}" y="{y + 14}">{text(words)}</text></g>'
        )
