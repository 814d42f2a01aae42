"""Reading ibnetdiscover's output, in its default layout and in that of --ports."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from ..._errors import Refused
from .model import (
    ADAPTER,
    SPEEDS,
    SWITCH,
    Adapter,
    AdapterPort,
    End,
    Fabric,
    Link,
    Switch,
    is_aggregation,
    plain,
    switch_levels,
)

MOST_BYTES = 64 * 1024 * 1024
LONGEST_LINE = 1000
REMEDY = "Save the whole output again, with: ibnetdiscover > FILE"

_HEX = "[0-9a-fA-F]{1,16}"
_NODE = rf'"([SHR?])-({_HEX})"'
_PORT = rf"\[(\d{{1,3}})\](?:\[ext \d+\])?\s*(?:\(({_HEX})\)\s*)?"
_WIDTH, _SPEED = r"(\d{1,2}[xX]|\?\?)", r"([A-Z]+\d*|\?\?\?|Undefined \(\d+\))"
_RECORD = re.compile(
    rf'(Switch|Ca|Rt|\?\?\?)\s+(\d{{1,3}})\s+{_NODE}\s+# "(.*)"(?: \w+ port 0 lid (\d+) lmc \d+| \(scp\))?'
)
_CABLE = re.compile(rf'{_PORT}{_NODE}{_PORT}# (?:lid \d+ lmc \d+ )?"(.*)" lid (\d+) {_WIDTH}{_SPEED}(?: .*)?')
_ID = re.compile(
    rf"(vendid|devid|sysimgguid|(?:switch|ca|rt|\?\?\?)guid)=0x({_HEX})(?:\(({_HEX})\))?(?:\s+#.*)?"
)
_ROW_END = rf"(SW|CA|RT|\?\?)\s+(\d+)\s+(\d{{1,3}})\s+0x({_HEX})"
_ROW = re.compile(rf"{_ROW_END}\s+{_WIDTH}\s+{_SPEED}\s+(?:- {_ROW_END}\s+\( '(.*?)' - '(.*)' \)|'(.*)')")
_NOISE = re.compile(r"#|DR path |ibwarn: |Chassis \d|Non-Chassis Nodes|Hostname: |\S*ibnetdisc\S*\.c:\d+;")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")

_Place = tuple[str, int]


@dataclass
class _Device:
    kind: str
    description: str
    line: int
    lid: int = 0
    size: int = 0
    described: bool = False
    port_guid: str = ""
    ports: dict[int, AdapterPort] = field(default_factory=dict)


def read(path: str) -> tuple[Fabric, list[str]]:
    place = f"ibnetdiscover_file {path}"
    try:
        if Path(path).is_dir():
            raise Refused(f"{place}: is a folder. Give the file that holds ibnetdiscover's output.")
        if not Path(path).is_file():
            raise Refused(
                f"{place}: this host has no such file. Give the path on the host that runs the task."
            )
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Refused(f"{place}: {error.strerror}. Give a file that this user can read.") from None
    if len(data) > MOST_BYTES:
        raise Refused(f"{place}: is over {MOST_BYTES >> 20} MiB, more than a full subnet takes. {REMEDY}")
    # PowerShell's > writes UTF-16.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return parse(data.decode("utf-16" if wide else "utf-8", "replace"), path)


def parse(text: str, source: str) -> tuple[Fabric, list[str]]:
    """The fabric, and warnings. `source` names the text in messages."""
    reader = _Reader(source)
    # A copy from a terminal or a web page has colours or no-break spaces.
    text = _COLOUR.sub("", text.lstrip("\ufeff")).replace("\xa0", " ")
    lines = text.split("\n" if "\n" in text else "\r")
    for number, line in enumerate(lines, 1):
        reader.take(line.strip(), number, unfinished=number == len(lines))
    return reader.finish()


def _guid(digits: str) -> str:
    return "0x" + digits.lower().zfill(16)


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.devices: dict[str, _Device] = {}
        self.models: dict[str, str] = {}
        # Each cable as one of its ends tells it: the width, the speed and the line.
        self.told: dict[tuple[_Place, _Place], tuple[str, str, int]] = {}
        self.ids: dict[str, str] = {}
        self.current = ""
        self.rows = False
        self.line = 0

    def refuse(self, line: int, cause: str) -> Refused:
        return Refused(f"{self.source} line {line}: {cause}. {REMEDY}")

    def take(self, line: str, number: int, *, unfinished: bool) -> None:
        if not line or _NOISE.match(line):
            return
        self.line = number
        if len(line) <= LONGEST_LINE:
            if self.current and (found := _CABLE.fullmatch(line)):
                if not unfinished or found[10] in SPEEDS:
                    self.cable(found)
                    return
            elif found := _ID.fullmatch(line):
                self.ids[found[1]] = found[3] or found[2]
                self.current = ""
                return
            elif found := _RECORD.fullmatch(line):
                self.record(found)
                return
            elif found := _ROW.fullmatch(line):
                self.row(found)
                return
        cause = "is cut off or damaged" if self.devices or self.ids else "is not ibnetdiscover's output"
        raise self.refuse(number, f"{line[:80]!r} {cause}")

    def device(self, guid: str, description: str, *, switch: bool) -> _Device:
        kind = SWITCH if switch else ADAPTER
        found = self.devices.get(guid)
        if found is None:
            found = self.devices[guid] = _Device(kind, plain(description).strip(), self.line)
        elif found.kind != kind:
            raise self.refuse(self.line, f"{guid} is both a switch and an adapter (see line {found.line})")
        return found

    def port(self, guid: str, port: int, port_guid: str, lid: int) -> None:
        device = self.devices[guid]
        device.size = max(device.size, port)
        if device.kind == SWITCH:
            device.lid = device.lid or lid
        elif port not in device.ports or not device.ports[port].lid:
            device.ports[port] = AdapterPort(port, port_guid, lid)

    def record(self, found: re.Match[str]) -> None:
        word, size, _, digits, description, lid = found.groups()
        self.current = _guid(digits)
        device = self.device(self.current, description, switch=word == "Switch")
        if device.described:
            raise self.refuse(self.line, f"{self.current} is described twice, as if two outputs were joined")
        if word == "Switch" and lid is None:
            raise self.refuse(self.line, "the switch's line is cut off")
        device.described, device.description = True, plain(description).strip()
        device.size, device.lid = max(device.size, int(size)), int(lid or 0)
        device.port_guid = _guid(self.ids.get("switchguid", digits))
        if "devid" in self.ids:
            self.models[self.current] = f"{self.ids.get('vendid')}:{self.ids['devid']}"
        self.ids = {}

    def cable(self, found: re.Match[str]) -> None:
        port, own, letter, digits, far_port, far_guid, description, lid, width, speed = found.groups()
        far = _guid(digits)
        self.device(far, description, switch=letter == "S")
        self.port(self.current, int(port), _guid(own) if own else self.current, 0)
        self.port(far, int(far_port), _guid(far_guid) if far_guid else far, int(lid))
        self.told[(self.current, int(port)), (far, int(far_port))] = width.upper(), speed, self.line

    def row(self, found: re.Match[str]) -> None:
        kind, lid, port, digits, width, speed = found.groups()[:6]
        far_kind, far_lid, far_port, far_digits, description, far_description, alone = found.groups()[6:]
        self.rows = True
        near = _guid(digits)
        self.device(near, description or alone or "", switch=kind == "SW")
        self.port(near, int(port), near, int(lid))
        if far_kind:
            far = _guid(far_digits)
            self.device(far, far_description, switch=far_kind == "SW")
            self.port(far, int(far_port), far, int(far_lid))
            self.told[(near, int(port)), (far, int(far_port))] = width.upper(), speed, self.line

    def finish(self) -> tuple[Fabric, list[str]]:
        if not self.devices:
            raise self.refuse(max(self.line, 1), "the text ends before any switch or adapter")
        # A switch can only have been found through a cable.
        if self.ids or (self.current and not self.told and self.devices[self.current].kind == SWITCH):
            raise self.refuse(self.line, "the text is cut off in the middle of a device")
        warnings = self.doubts()
        owners = self.join_ports() if self.rows else {}
        links = []
        for (near, far), (width, speed, _) in self.told.items():
            if near <= far or (far, near) not in self.told:
                a, b = sorted((self.end(near, owners), self.end(far, owners)))
                link = Link(a, b, width, speed)
                # The ends are asked at different moments, and a flapping link may tell each another rate.
                back = self.told.get((far, near), (width, speed))[:2]
                links.append(link if back == (width, speed) else link.at_worst(Link(a, b, *back)))
        links.sort(key=lambda link: (link.b.guid, link.b.port))
        level = switch_levels(links)
        switches, adapters = [], []
        for guid in sorted(self.devices):
            each = self.devices[guid]
            if each.kind == SWITCH:
                switches.append(Switch(guid, each.description, each.lid, each.size, level.get(guid, 1)))
            elif guid not in owners:
                adapters.append(Adapter(guid, each.description, tuple(sorted(each.ports.values()))))
        return Fabric(switches, adapters, links, self.models), warnings

    def doubts(self) -> list[str]:
        """Every cable is listed from both ends, which is the only sign that the text is whole."""
        lone = [
            (line, self.devices[far[0]])
            for (near, far), (_, _, line) in self.told.items()
            if (far, near) not in self.told and not is_aggregation(self.devices[far[0]].description)
        ]
        warnings = []
        if not self.told:
            warnings.append(
                f"{self.source} line {self.line}: the text ends before any cable, so it may be cut off."
            )
        if lone:
            line, device = lone[0]
            cause = f"the cable to {device.description!r} is not listed from that end"
            if not self.rows:
                raise self.refuse(
                    line, f"{cause}, so the text is cut off (it ends at line {self.line}) or edited"
                )
            # Filtering the rows with grep is what this layout is for.
            warnings.append(f"{self.source} line {line}: {cause}, so this may be only a part of the fabric.")
        peers: dict[_Place, _Place] = {}
        for (near, far), (_, _, line) in self.told.items():
            if peers.setdefault(near, far) != far or peers.setdefault(far, near) != near:
                warnings.append(
                    f"{self.source} line {line}: a port has two cables. Look for a duplicate GUID."
                )
                break
        return warnings

    def join_ports(self) -> dict[str, str]:
        """--ports shows no node GUIDs, but an adapter's second port has the GUID after its first."""
        owners = {}
        for guid, second in self.devices.items():
            if list(second.ports) == [2]:
                before = f"0x{int(guid, 16) - 1:016x}"
                first = self.devices.get(before)
                if first and list(first.ports) == [1] and first.description == second.description:
                    first.ports.update(second.ports)
                    owners[guid] = before
        return owners

    def end(self, place: _Place, owners: dict[str, str]) -> End:
        guid, port = place
        device = self.devices[guid]
        port_guid = device.ports[port].guid if device.kind == ADAPTER else device.port_guid or guid
        return End(device.kind, owners.get(guid, guid), device.description, port, port_guid)
