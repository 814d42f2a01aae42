"""Path queries whose service level is certain, by which the fabric shows that it follows the policy."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .members import EVERYONE, Members
from .partitions import Partition
from .policy import Rule

# OpenSM takes a policy whole or not at all, so a sample is proof enough.
_SAMPLE = 16


@dataclass(frozen=True)
class Query:
    """An end that is None may be any adapter port."""

    source: str | None
    destination: str | None
    pkey: int | None
    service_id: int | None


def certain(rules: Sequence[Rule], partitions: Sequence[Partition]) -> list[dict[str, Any]]:
    wanted = [(_queries(rule, partitions), rule.traffic_class.service_level) for rule in rules[:_SAMPLE]]
    # What no rule matches has service level 0.
    wanted.append((_within(partitions[0], EVERYONE, EVERYONE, None, None), 0))
    found: dict[Query, int] = {}
    for queries, level in wanted:
        query = next((query for query in queries if _answers(query, rules) == {level}), None)
        if query:
            found[query] = level
    return [{**vars(query), "sl": level} for query, level in found.items()]


def _queries(rule: Rule, partitions: Sequence[Partition]) -> Iterator[Query]:
    service = rule.service_ids[0][0] if rule.service_ids else None
    for one in [one for one in partitions if rule.pkey in (None, one.pkey)][:4]:
        yield from _within(one, rule.source, rule.destination, rule.pkey, service)


def _within(
    partition: Partition, source: Members, destination: Members, pkey: int | None, service: int | None
) -> Iterator[Query]:
    for a, b in itertools.product(_ends(source, partition), _ends(destination, partition)):
        if (a is None or a != b) and partition.joins(a, b):
            yield Query(a, b, pkey, service)


def _ends(ports: Members, partition: Partition) -> list[str | None]:
    """A few candidates. Any port comes first, as one that is named may be down."""
    found: list[str | None] = [None] if ports.everyone else []
    for side in (partition.full, partition.limited):
        pool = side.guids if ports.everyone else [guid for guid in ports.guids if side.has(guid)]
        found += heapq.nsmallest(2, pool) + heapq.nlargest(1, pool)
    return list(dict.fromkeys(found))


def _answers(query: Query, rules: Sequence[Rule]) -> set[int]:
    """Every service level that OpenSM might give."""
    found = set()
    for rule in rules:
        ends = ((rule.source, query.source), (rule.destination, query.destination))
        service = not rule.service_ids or (
            query.service_id is not None and any(a <= query.service_id <= b for a, b in rule.service_ids)
        )
        may_match = all(guid is None or ports.has(guid) for ports, guid in ends)
        if service and may_match and rule.pkey in (None, query.pkey):
            found.add(rule.traffic_class.service_level)
            if all(ports.has(guid) for ports, guid in ends):
                return found
    return found | {0}
