"""Which nodes move together. A new srun cannot launch on an old slurmd, so no job may be split."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def cut(order: Sequence[str], jobs: Iterable[Sequence[str]], size: int, canary: bool) -> list[list[str]]:
    """Batches of at most `size`, unless jobs tie more together. A `canary` is first, and has its own."""
    tied = {name: [name] for name in order}
    for job in jobs:
        names = [name for name in job if name in tied]
        for name in names[1:]:
            small, large = sorted((tied[name], tied[names[0]]), key=len)
            if small is not large:
                large += small
                tied.update(dict.fromkeys(small, large))
    found: list[list[str]] = []
    for group in {id(tied[name]): tied[name] for name in order}.values():
        if len(found) > canary and len(found[-1]) + len(group) <= size:
            found[-1] += group
        else:
            found.append(list(group))
    return found
