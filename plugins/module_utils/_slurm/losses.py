"""The valid changes that lose jobs. An empty slurmctld accepts them all, so only we can refuse them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .changes import meaning
from .hostlist import fold
from .live import Job
from .parse import Conf, Shape
from .versions import Release

_WHOLE_QUEUE = ("SelectType", "SwitchType", "AuthType", "ClusterName", "StateSaveLocation", "SlurmUser")
_COUNT = re.compile(r"([0-9]{1,20})([kmgtp]?)")


@dataclass(frozen=True)
class Layout:
    """What jobs depend on, as it runs or as a file describes it."""

    settings: Mapping[str, str]
    nodes: Mapping[str, dict[str, str]]
    partitions: frozenset[str]

    @classmethod
    def of(cls, conf: Conf) -> Layout:
        return cls(conf.settings, conf.nodes, frozenset(conf.partitions))


@dataclass(frozen=True)
class Loss:
    """A change, and which jobs it would lose: all, all that have started, or those of some names."""

    change: str
    everything: bool = False
    started: bool = False
    partitions: frozenset[str] = frozenset()
    nodes: frozenset[str] = frozenset()
    asked_nodes: frozenset[str] = frozenset()

    def hits(self, job: Job) -> bool:
        return (
            self.everything
            or (self.started and bool(job.nodes))
            or not self.partitions.isdisjoint(job.partitions)
            or not self.nodes.isdisjoint(job.nodes)
            or not self.asked_nodes.isdisjoint(job.asked_nodes)
        )


def losses(old: Layout, new: Layout, release: Release) -> Iterator[Loss]:
    for key in (*_WHOLE_QUEUE, "SlurmdSpoolDir"):
        before, after = meaning(old.settings, key, release), meaning(new.settings, key, release)
        # cons_tres reads the state of cons_res.
        if before != after and (before, after) != ("cons_res", "cons_tres"):
            change = f"Changing {key} from {before or 'none'} to {after or 'none'}"
            yield Loss(change, everything=key in _WHOLE_QUEUE, started=True)
    for name in sorted(old.partitions - new.partitions):
        yield Loss(f"Removing or renaming partition {name}", partitions=frozenset([name]))
    removed = frozenset(old.nodes.keys() - new.nodes.keys())
    if removed:
        yield Loss(f"Removing node {fold(sorted(removed))}", nodes=removed, asked_nodes=removed)
    altered = defaultdict(list)
    for name, node in old.nodes.items():
        if name in new.nodes:
            for alteration in _alterations(node, new.nodes[name]):
                altered[alteration].append(name)
    for alteration, names in altered.items():
        yield Loss(f"Changing node {fold(names)} {alteration}", nodes=frozenset(names))


def _alterations(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    if Shape.of(old) != Shape.of(new):
        yield f"from {Shape.of(old)} to {Shape.of(new)}"
    before, after = (_plain_gres(node.get("gres", "")) for node in (old, new))
    if before != after and _gres_lost(_gres(before), _gres(after)):
        yield f"from Gres={before} to Gres={after or '(none)'}"


def _plain_gres(text: str) -> str:
    return re.sub(r"\([^()]*\)", "", text)


def _gres(text: str) -> dict[str, Counter[str]]:
    """Name -> type -> count."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in filter(None, text.lower().split(",")):
        name, *rest = (word for word in entry.split(":") if word != "no_consume" or word == entry)
        number = _COUNT.fullmatch(rest[-1]) if rest else None
        count = int(number[1]) * 1024 ** " kmgtp".index(number[2] or " ") if number else 1
        found[name][":".join(rest[:-1] if number else rest)] += count
    return found


def _gres_lost(old: dict[str, Counter[str]], new: dict[str, Counter[str]]) -> bool:
    for name, before in old.items():
        after = new.get(name, Counter())
        had, has = sum(before.values()), sum(after.values())
        # A job holds GPUs as a bitmap, and slurmctld kills it when the bitmap's length changes either way.
        if had and (has < had or (name == "gpu" and has != had)):
            return True
        # A detected GPU shows a type that the file need not give.
        if "" not in before and "" not in after and before - after:
            return True
    return False
