"""Reading /sys and /proc below a root, where any file may be missing or unreadable."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

_MOST_LINKS = 40
_MOST_CPUS = 65_536
_CPU_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")


@dataclass(frozen=True)
class Tree:
    """A live system or a saved copy of one. Paths are relative to the root, and links cannot leave it."""

    root: Path

    def text(self, path: str) -> str:
        """A file's content, or "" when there is none. sysfs answers some reads with an error."""
        try:
            found = self._find(path)
            return found.read_bytes().decode(errors="replace").strip() if found.is_file() else ""
        except OSError:
            return ""

    def number(self, path: str, base: int = 10) -> int | None:
        try:
            return int(self.text(path), base)
        except ValueError:
            return None

    def fields(self, path: str, separator: str = ":") -> dict[str, str]:
        return parse_fields(self.text(path), separator)

    def names(self, path: str) -> list[str]:
        """What a folder holds, with cpu2 before cpu10."""
        try:
            names = [entry.name for entry in self._find(path).iterdir()]
        except OSError:
            return []
        return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda run: run[0].zfill(9), name), name))

    def exists(self, path: str) -> bool:
        try:
            return self._find(path).exists()
        except OSError:
            return False

    def link_name(self, path: str) -> str:
        """The last part of a link's target, which need not exist, or "" when it is not a link."""
        folder, _, name = path.rpartition("/")
        try:
            return (self._find(folder) / name).readlink().name
        except OSError:
            return ""

    def _find(self, path: str) -> Path:
        if self.root == Path("/"):
            return self.root / path
        here, ahead, links = self.root, path.split("/")[::-1], 0
        while ahead:
            part = ahead.pop()
            if part == "..":
                here = here if here == self.root else here.parent
            elif not (here / part).is_symlink() or part in ("", "."):
                here = here / part
            else:
                links += 1
                if links > _MOST_LINKS:
                    raise OSError(f"{path}: too many links")
                target = (here / part).readlink()
                if target.is_absolute():
                    here, target = self.root, self._rebase(target)
                ahead += reversed(target.parts)
        return here

    def _rebase(self, target: Path) -> Path:
        # An absolute link was made either on the saved machine or in the copy.
        for root in (os.path.realpath(self.root), self.root.absolute()):
            if target.is_relative_to(root):
                return target.relative_to(root)
        return target.relative_to(target.anchor)


def parse_fields(text: str, separator: str = ":") -> dict[str, str]:
    lines = (line.partition(separator) for line in text.splitlines())
    return {key.strip(): value.strip() for key, found, value in lines if found}


def parse_cpu_list(text: str) -> frozenset[int]:
    """The CPUs in a list such as 0-3,8, or none when it is malformed."""
    cpus: set[int] = set()
    for part in text.split(","):
        match = _CPU_RANGE.fullmatch(part.strip())
        if not match:
            return frozenset()
        cpus.update(range(int(match[1]), min(int(match[2] or match[1]) + 1, _MOST_CPUS)))
    return frozenset(cpus)


def parse_cpu_mask(text: str) -> frozenset[int]:
    """The CPUs in a mask such as 00000000,0000010f, or none when it is malformed."""
    if not re.fullmatch("[0-9a-f]+(,[0-9a-f]+)*", text):
        return frozenset()
    mask = int(text.replace(",", ""), 16)
    return frozenset(cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1)
