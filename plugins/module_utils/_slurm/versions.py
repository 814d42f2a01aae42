"""Slurm's feature releases, and which of them work together."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._errors import Refused

# Slurm came out every nine months until 23.11, and every May and November since.
_IRREGULAR = [(20, 2), (20, 11), (21, 8), (22, 5), (23, 2), (23, 11)]


@dataclass(frozen=True, order=True)
class Release:
    """A Slurm feature release, such as 24.11."""

    year: int
    month: int

    @classmethod
    def parse(cls, version: object) -> Release:
        """Read `24.11`, `24.11.5`, `slurm-wlm 24.11.5` or a package version such as `1:24.11.5-4`."""
        found = re.search(r"(?<![\d.])(\d\d)\.(\d\d?)(?!\d)", str(version))
        if not found or not 1 <= int(found[2]) <= 12:
            raise Refused(f"{version!r} is not a Slurm version. Write it like 24.11 or 24.11.5.")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02d}"

    @property
    def reach(self) -> int:
        """How many releases back this one still talks to."""
        return 3 if self >= Release(24, 11) else 2

    def serves(self, other: Release) -> bool:
        """Whether a daemon of this release accepts a peer below it in the upgrade order."""
        return other <= self and self._position - other._position <= self.reach

    @property
    def _position(self) -> int:
        if self.year < 24:
            return sum(known <= (self.year, self.month) for known in _IRREGULAR)
        return len(_IRREGULAR) + 2 * (self.year - 24) + (self.month >= 5) + (self.month >= 11)


OLDEST = Release(22, 5)
