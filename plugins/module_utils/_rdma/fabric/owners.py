"""Which host an adapter belongs to: by GUID, or else by its description."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..._errors import refuse_if
from .model import ADAPTER, Adapter, End, is_aggregation, is_factory

_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_NO_HOST = re.compile(r"localhost(\..*)?|HCA-\d+|(mlx\d|hfi1)_\d+|(qib|mthca)\d+|ibp\d+s\w+", re.IGNORECASE)
# These makers' switches often bear a serial number too, which does for a name. Their adapters do not.
_MAKER = re.compile(r"(Cisco|HPE?|Intel|NVIDIA|SilverStorm|Topspin|Voltaire) (?!mlx\d|hfi1_|qib\d|HCA-\d)")
_GUID = re.compile(r"(?:0x)?([0-9a-f]{1,16})")


def described_host(description: str) -> str | None:
    """rdma-ndd writes "HOST DEVICE". Until it has, an adapter shows what the factory wrote."""
    if is_factory(description) or is_aggregation(description) or _MAKER.match(description):
        return None
    word = description.split(" ", 1)[0]
    return word if _HOST.fullmatch(word) and not _NO_HOST.fullmatch(word) else None


def _guid(value: object) -> str | None:
    # YAML reads an unquoted 0x... as a number.
    text = f"{value:x}" if type(value) is int else str(value).strip().lower().replace(":", "")
    found = _GUID.fullmatch(text)
    return "0x" + found[1].zfill(16) if found else None


class Owners:
    def __init__(
        self, hosts: Mapping[str, Any], aliases: Mapping[str, str], nodes: Iterable[str] = ()
    ) -> None:
        claims: dict[str, set[str]] = {}
        problems = []
        for host, given in hosts.items():
            for value in given if isinstance(given, (list, tuple, set)) else [given] if given else []:
                guid = _guid(value)
                if guid is None:
                    problems.append(
                        f"hosts.{host}: {str(value)[:40]!r} is not a GUID. Write it like 0x0002c90300a1b2c3."
                    )
                else:
                    claims.setdefault(guid, set()).add(str(host))
        problems += [
            f"aliases.{alias}: {str(name)[:40]!r} is not a host's name. Give one name."
            for alias, name in aliases.items()
            if not _HOST.fullmatch(str(name)) or name is None
        ]
        refuse_if(problems)
        # An adapter that moved is still in the stored facts of its former host.
        self._by_guid = {guid: min(names) for guid, names in claims.items() if len(names) == 1}

        known = {str(name): str(name) for name in (*hosts, *nodes)}
        known.update((str(alias), str(name)) for alias, name in aliases.items())
        short: dict[str, set[str]] = {}
        for alias, name in known.items():
            short.setdefault(alias.lower().split(".")[0], set()).add(name)
        self._by_name = {alias: min(names) for alias, names in short.items() if len(names) == 1}
        self._by_name.update((alias.lower(), name) for alias, name in known.items())

    def of_end(self, end: End) -> str | None:
        return self._find((end.port_guid, end.guid), end.description) if end.kind == ADAPTER else None

    def of_adapter(self, adapter: Adapter) -> str | None:
        return self._find((*(port.guid for port in adapter.ports), adapter.guid), adapter.description)

    def _find(self, guids: Iterable[str], description: str) -> str | None:
        for guid in guids:
            if guid in self._by_guid:
                return self._by_guid[guid]
        word = described_host(description)
        if word is None:
            return None
        short = word.split(".")[0]
        return self._by_name.get(word.lower()) or self._by_name.get(short.lower()) or short
