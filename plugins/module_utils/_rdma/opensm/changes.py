"""What it takes to go from one set of OpenSM's files to another, and what that does to running jobs.

Files are given by name. One that is absent or None stands for OpenSM's defaults.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Optional

from . import conf_file, keys, lanes, partition_file
from .managers import CONF, PARTITIONS
from .partition_file import OUTSIDE, Stated

Files = Mapping[str, Optional[str]]

_NO_KEY, _KEY_ONE = f"0x{0:016x}", f"0x{1:016x}"
_RETRAINS = "changes the rate of links as they train again"
_LOCKS_OUT = "can lock the other managers and the diagnostic tools out of the ports"
# Each key's default, and what a change does.
_DISRUPTIVE = {
    "max_op_vls": ("5", "takes links down to change their lanes"),
    "lmc": ("0", "gives the ports new addresses, which breaks their connections"),
    "lmc_esp0": ("FALSE", "gives the switches new addresses"),
    "subnet_prefix": ("0xfe80000000000000", "changes the GID of every port, which breaks its connections"),
    "force_link_speed": ("15", _RETRAINS),
    "force_link_speed_ext": ("31", _RETRAINS),
    "force_link_width": ("255", _RETRAINS),
    "fdr10": ("1", _RETRAINS),
    "routing_engine": ("minhop", "reroutes the whole fabric"),
    "allow_both_pkeys": ("FALSE", "rewrites the partition table of every port"),
    "m_key": (_NO_KEY, _LOCKS_OUT),
    "m_key_protection_level": ("0", _LOCKS_OUT),
    "sm_key": (_KEY_ONE, "makes the managers ignore each other until all have the new key"),
}
# Turning these off harms nothing.
_DISRUPTIVE_WHEN_ON = {
    "reassign_lids": "gives the ports new addresses, which breaks their connections",
    "disable_multicast": "stops IPoIB",
    "ignore_other_sm": "lets several managers act as master at once",
}
_DEFAULTS = {
    **{key: default for key, (default, _) in _DISRUPTIVE.items()},
    **dict.fromkeys(("qos", *_DISRUPTIVE_WHEN_ON), "FALSE"),
    "sm_priority": "0",
}


def _settings(files: Files) -> dict[str, str]:
    found = conf_file.parse(files.get(CONF) or "")
    return {key: value for key, value in found.items() if value != _DEFAULTS.get(key)}


def _partitions(files: Files) -> dict[int, Stated]:
    return partition_file.parse(files.get(PARTITIONS) or "")


def needs_restart(old_files: Files, new_files: Files) -> list[str]:
    """What SIGHUP would not apply. The way back may need a restart where the way there does not."""
    old, new = _settings(old_files), _settings(new_files)
    written = conf_file.parse(new_files.get(CONF) or "")
    found = []
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) == new.get(key):
            continue
        # On SIGHUP a key that is gone keeps its value. Only the lane keys are reset first.
        gone = key not in written and not keys.is_lane_key(key)
        if key in keys.START_ONLY or gone or (key in keys.PER_LEVEL and key in old):
            found.append(key)
    before, after = _partitions(old_files), _partitions(new_files)
    # A multicast group that exists is neither changed nor removed.
    if any(one.ipoib and pkey in after and one.ipoib != after[pkey].ipoib for pkey, one in before.items()):
        found.append(PARTITIONS)
    return found


def disruptions(old_files: Files, new_files: Files) -> list[str]:
    """A sentence for each change that bounces links or cuts hosts off."""
    old, new = _settings(old_files), _settings(new_files)
    found = []
    for key, (default, effect) in _DISRUPTIVE.items():
        was, now = old.get(key, default), new.get(key, default)
        if was != now:
            values = "" if key in keys.SECRETS else f" from {was} to {now}"
            found.append(f"Changing {key}{values} {effect}.")
    for key, effect in _DISRUPTIVE_WHEN_ON.items():
        if key in new and key not in old:
            found.append(f"Turning on {key} {effect}.")
    stopped = sorted(lanes.blocked(new) - lanes.blocked(old))
    if stopped:
        found.append(f"Service levels {', '.join(map(str, stopped))} would no longer carry traffic.")
    after = _partitions(new_files)
    for pkey, one in sorted(_partitions(old_files).items()):
        found += _losses(f"{one.name} ({pkey:#06x})", one, after.get(pkey))
    return found


def _losses(name: str, old: Stated, new: Stated | None) -> Iterator[str]:
    if new is None:
        if old.others or old.ports:
            yield f"Partition {name} would be removed, which cuts its members off."
        return
    weaker = [
        guid for guid in sorted({*old.ports, *new.ports}) if new.membership(guid) < old.membership(guid)
    ]
    for leaves, fate in ((True, "leave"), (False, "go from full to limited membership of")):
        guids = [f"0x{guid:016x}" for guid in weaker if (new.membership(guid) == OUTSIDE) == leaves]
        if new.others < old.others and (new.others == OUTSIDE) == leaves:
            yield f"Every port that is not listed would {fate} partition {name}."
        if guids:
            more = f" and {len(guids) - 3} more" * (len(guids) > 3)
            yield f"Port{'s' * (len(guids) > 1)} {', '.join(guids[:3])}{more} would {fate} partition {name}."
    if old.ipoib and not new.ipoib:
        yield f"IPoIB would stop in partition {name}."
    elif old.ipoib and new.ipoib and old.ipoib != new.ipoib:
        changed = " and ".join(flag for flag in old.ipoib if old.ipoib[flag] != new.ipoib[flag])
        yield f"Changing the {changed} of partition {name} makes its hosts join IPoIB again, if they can."
