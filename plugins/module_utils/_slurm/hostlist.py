"""Slurm's host lists: n[01-04,07] to names and back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from .._errors import Refused, refuse_if

LIMIT = 1_000_000
LONGEST_NAME = 255

# What Slurm 22.05 can read: it holds a number in 64 bits and bounds each range and each bracket.
_DIGITS = 18
_NAMES_IN_RANGE = 65_536
_RANGES_IN_BRACKET = 10_000

_ENTRY = re.compile(r"\[[^\[\]]*\]|[^,\s\[\]]+|[\[\]]|[,\s]+")
_RANGE = re.compile(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?")
_NAME = re.compile(r"[^,\s\[\]]+")
_NUMBER = re.compile(r"([0-9]+)")


@dataclass(frozen=True)
class _Range:
    low: int
    high: int
    width: int

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    def pad(self, number: int) -> str:
        return str(number).zfill(self.width)

    def __str__(self) -> str:
        return self.pad(self.low) if self.size == 1 else f"{self.pad(self.low)}-{self.pad(self.high)}"


@dataclass(frozen=True)
class _Pattern:
    """One entry of a list: each bracket with the text before it, then the text after the last."""

    brackets: list[tuple[str, list[_Range]]]
    suffix: str

    @property
    def size(self) -> int:
        size = 1
        for _, ranges in self.brackets:
            size *= sum(each.size for each in ranges)
        return size

    def names(self) -> list[str]:
        if not self.brackets:
            return [self.suffix]
        *earlier, last = (
            [text + each.pad(number) for each in ranges for number in range(each.low, each.high + 1)]
            for text, ranges in self.brackets
        )
        # Slurm turns the last bracket fastest, then the first, the second and so on.
        heads = [""]
        for parts in earlier:
            heads = [head + part for part in parts for head in heads]
        return [head + part + self.suffix for head in heads for part in last]


def expand(text: str) -> list[str]:
    """The names in a host list, in Slurm's order and with any duplicates."""
    patterns, problems, size = [], [], 0
    for tokens in _entries(text):
        try:
            pattern = _pattern(tokens)
        except ValueError as error:
            problems.append(f"Host list {_quote(''.join(tokens))}: {error}")
            continue
        patterns.append(pattern)
        size += pattern.size
        if size > LIMIT:
            raise Refused(
                *problems,
                f"Host list {_quote(text)}: it has more than {LIMIT:,} names, which is the limit. "
                "Check its ranges.",
            )
    refuse_if(problems)
    return [name for pattern in patterns for name in pattern.names()]


def fold(names: Iterable[str]) -> str:
    """A host list of these names, each once and in natural order."""
    return fold_in_order(sorted(set(names), key=natural_key))


def fold_in_order(names: Sequence[str]) -> str:
    """A host list that expands to exactly this sequence."""
    refuse_if(
        f"Host name {_quote(name)}: a name cannot be empty or hold a comma, a space or a bracket. Rename it."
        for name in names
        if not _NAME.fullmatch(name)
    )
    entries: list[str] = []
    # Only a number at the very end is folded, because Slurm 22.05 cannot read n[1-2]-ib.
    for (prefix, numbered), group in groupby(map(_split, names), key=lambda pair: (pair[0], bool(pair[1]))):
        numbers = [number for _, number in group]
        if not numbered:
            entries += [prefix] * len(numbers)
        elif len(numbers) == 1 and not prefix[-1:].isdigit():
            entries.append(prefix + numbers[0])
        else:
            ranges = _ranges(numbers)
            for start in range(0, len(ranges), _RANGES_IN_BRACKET):
                entries.append(f"{prefix}[{','.join(map(str, ranges[start : start + _RANGES_IN_BRACKET]))}]")
    return ",".join(entries)


def natural_key(name: str) -> tuple[tuple[str, ...], str]:
    """A sort key that puts n2 before n10."""
    parts = _NUMBER.split(name)
    for index in range(1, len(parts), 2):
        digits = parts[index].lstrip("0")
        parts[index] = f"{len(digits):09}{digits}"
    return tuple(parts), name


def _entries(text: str) -> Iterable[list[str]]:
    tokens = (match.group() for match in _ENTRY.finditer(text))
    for separator, group in groupby(tokens, key=lambda token: token[0] == "," or token[0].isspace()):
        if not separator:
            yield list(group)


def _pattern(tokens: list[str]) -> _Pattern:
    brackets, text, length = [], "", 0
    for token in tokens:
        if token in ("[", "]"):
            raise ValueError("its brackets do not pair up. Write it like n[1-4,7].")
        if token[0] == "[":
            ranges = [_range(part) for part in token[1:-1].split(",")]
            brackets.append((text, ranges))
            length += max(len(each.pad(each.high)) for each in ranges)
            text = ""
        else:
            text = token
            length += len(token)
        if length > LONGEST_NAME:
            raise ValueError(f"a name is longer than {LONGEST_NAME} characters. Shorten it.")
    return _Pattern(brackets, text)


def _range(text: str) -> _Range:
    match = _RANGE.fullmatch(text)
    if not match:
        raise ValueError(f"{_quote(text)} is not a number or a range. Write it like n[1-4,7].")
    low, high = match[1], match[2] or match[1]
    if max(len(low), len(high)) > _DIGITS:
        raise ValueError(
            f"a number in brackets has more than {_DIGITS} digits. "
            f"Shorten it; a list is limited to {LIMIT:,} names."
        )
    if int(low) > int(high):
        raise ValueError(f"the range {low}-{high} runs backwards. Write {high}-{low}.")
    return _Range(int(low), int(high), len(low))


def _split(name: str) -> tuple[str, str]:
    # Slurm overflows on a longer number unless its first digits stand outside a bracket.
    cut = max(len(name.rstrip("0123456789")), len(name) - _DIGITS)
    return name[:cut], name[cut:]


def _ranges(numbers: list[str]) -> list[_Range]:
    ranges = []
    first = 0
    for index in range(1, len(numbers) + 1):
        low, width, size = int(numbers[first]), len(numbers[first]), index - first
        if index == len(numbers) or size == _NAMES_IN_RANGE or numbers[index] != str(low + size).zfill(width):
            ranges.append(_Range(low, low + size - 1, width))
            first = index
    return ranges


def _quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
