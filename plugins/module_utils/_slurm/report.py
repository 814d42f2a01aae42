"""Collects the problems and warnings of one rendering, so that the admin gets them all at once."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

from .._errors import refuse_if
from .hostlist import fold

SHOWN_LENGTH = 200


class Report:
    """Each message has a place. Nodes that share a message are named once, as a host list."""

    def __init__(self) -> None:
        self._problems: list[str] = []
        self._warnings: list[str] = []
        self._node_problems: dict[str, list[str]] = {}
        self._node_warnings: dict[str, list[str]] = {}

    def refuse(self, place: str, message: str) -> None:
        self._problems.append(f"{place}: {message}")

    def warn(self, place: str, message: str) -> None:
        self._warnings.append(f"{place}: {message}")

    def refuse_node(self, node: str, message: str) -> None:
        self._node_problems.setdefault(message, []).append(node)

    def warn_node(self, node: str, message: str) -> None:
        self._node_warnings.setdefault(message, []).append(node)

    def close(self) -> list[str]:
        """Raise `Refused` if there was a problem, and otherwise return the warnings."""
        refuse_if(self._problems + _by_host_list(self._node_problems))
        return list(dict.fromkeys(self._warnings + _by_host_list(self._node_warnings)))


def _by_host_list(nodes_by_message: dict[str, list[str]]) -> list[str]:
    return [f"{shorten(fold(nodes))}: {message}" for message, nodes in nodes_by_message.items()]


def shorten(text: str) -> str:
    return text if len(text) <= SHOWN_LENGTH else text[:SHOWN_LENGTH] + "..."


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word[:SHOWN_LENGTH].lower(), spellings, n=1, cutoff=0.7)
    return f"Did you mean {spellings[close[0]]}?" if close else otherwise
