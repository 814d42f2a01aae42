"""OpenSM's three files from the admin's variables, and what the fabric must show once they apply."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._errors import refuse_if
from ..._slurm.values import HEADER
from . import classes as traffic
from . import conf_file, keys, lanes, paths, policy
from . import partitions as pkeys
from .managers import CONF, PARTITIONS, POLICY
from .values import Findings

_RISKY = {
    ("ignore_other_sm", "TRUE"): "every manager then acts as master. Remove it if you have standbys.",
    ("reassign_lids", "TRUE"): "each start of OpenSM then renumbers the ports, which breaks running jobs.",
    ("disable_multicast", "TRUE"): "IPoIB cannot work without multicast. Remove it if you use IPoIB.",
}


@dataclass(frozen=True)
class Rendered:
    files: dict[str, str]
    warnings: list[str]
    tables: dict[str, Any]


def render(
    classes: object,
    partitions: object,
    rules: object,
    config: object,
    guids: Mapping[str, Sequence[str]],
    own: Mapping[str, str],
) -> Rendered:
    """`guids` has the port GUIDs of every host and group, and `own` the keys that Weft sets."""
    findings = Findings()
    declared = traffic.collect(classes, findings)
    classes_are_sound = not findings.problems
    parts = pkeys.collect(partitions, declared, guids, findings)
    matches = policy.collect(rules, declared, parts, guids, findings)
    raw = conf_file.collect(config, own, findings)
    derived = traffic.settings(declared if classes_are_sound else [])
    settings = {**own, **derived, **dict(sorted(raw.items()))}
    findings.problems += _clashes(declared if classes_are_sound else [], derived, raw, settings)
    findings.problems += _overruled(settings)
    if classes_are_sound and not declared:
        findings.problems += _idle_lane_counts(raw)
    refuse_if(findings.problems)

    files = {
        CONF: ["", *conf_file.lines(settings)],
        POLICY: policy.lines(matches),
        PARTITIONS: pkeys.lines(parts),
    }
    return Rendered(
        {name: "\n".join([HEADER, *lines, ""]) for name, lines in files.items()},
        list(dict.fromkeys([*findings.warnings, *_warnings(declared, raw, settings)])),
        _tables(settings, parts, matches),
    )


def _clashes(
    declared: Sequence[traffic.TrafficClass],
    derived: Mapping[str, str],
    raw: Mapping[str, str],
    settings: Mapping[str, str],
) -> Iterator[str]:
    blocked = lanes.blocked(settings)
    users = {
        0: "IPoIB and most programs",
        int(settings.get("sm_sl", 0)): "the subnet manager",
        **{one.service_level: f"class {one.name}" for one in declared},
    }
    for level in sorted(blocked & users.keys()):
        yield (
            f"opensm_config: service level {level}, of {users[level]}, goes to lane 15 or to a lane with no "
            "weight, so its traffic would stop. Correct the sl2vl or vlarb keys."
        )
    if not declared or settings["qos"] != "TRUE":
        return
    for key in ("qos_vlarb_low", "qos_vlarb_high", "qos_sl2vl"):
        if settings[key] != derived[key]:
            yield f"opensm_config.{key}: rdma_traffic_classes sets this key. Remove it, or the classes."
    needed = int(derived["qos_max_vls"])
    if int(settings["qos_max_vls"]) < needed:
        yield f"opensm_config.qos_max_vls: rdma_traffic_classes needs {needed} lanes. Remove the key."
    allowed = lanes.OPERATIONAL[raw.get("max_op_vls", "5")]
    if allowed < needed:
        yield (
            f"opensm_config.max_op_vls: {raw['max_op_vls']} allows lanes up to {allowed - 1}, but "
            f"rdma_traffic_classes uses lane {needed - 1}. Raise it, or use lower lanes."
        )
    for engine in lanes.engines_with_lanes(settings):
        yield (
            f"opensm_config.routing_engine: {engine} picks service levels and lanes itself, to avoid "
            "deadlocks. Choose another engine, or remove rdma_traffic_classes."
        )


def _idle_lane_counts(raw: Mapping[str, str]) -> Iterator[str]:
    if not any(key.endswith(("_sl2vl", "_vlarb_low", "_vlarb_high", "max_op_vls")) for key in raw):
        for key in (key for key in raw if key.endswith("_max_vls")):
            yield (
                f"opensm_config.{key}: alone it changes nothing, and ports keep all their lanes. To put "
                "traffic on lanes, declare rdma_traffic_classes. To limit the lanes, set max_op_vls, which "
                "takes links down."
            )


def _overruled(settings: Mapping[str, str]) -> Iterator[str]:
    """Values that OpenSM would replace with its own."""

    def number(key: str, default: int) -> int:
        return int(settings.get(key, default))

    timeout = number("transaction_timeout", 200)
    if number("long_transaction_timeout", timeout) < timeout:
        yield (
            f"opensm_config.long_transaction_timeout: is below transaction_timeout. Write {timeout} or more."
        )
    lease = number("m_key_lease_period", 0)
    if lease and number("m_key_protection_level", 0) and not 0 < number("sweep_interval", 10) < lease:
        yield (
            "opensm_config.m_key_lease_period: the lease would end between two sweeps. "
            "Make it longer than sweep_interval, which must not be 0."
        )
    if settings.get("no_partition_enforcement") == "TRUE" and settings.get("part_enforce", "off") != "off":
        yield "opensm_config.part_enforce: no_partition_enforcement overrides it. Keep one of them."
    if settings.get("sm_inactive") == "TRUE":
        yield "opensm_config.sm_inactive: no manager would run the fabric. Remove it."


def _warnings(
    declared: Sequence[traffic.TrafficClass], raw: Mapping[str, str], settings: Mapping[str, str]
) -> Iterator[str]:
    lane_keys = [key for key in raw if keys.is_lane_key(key)]
    if settings["qos"] != "TRUE":
        if declared:
            yield "opensm_config.qos: is false, so InfiniBand ignores the traffic classes and their rules."
        elif lane_keys:
            yield f"opensm_config: OpenSM ignores {', '.join(lane_keys)} while qos is off. Set qos: true."
    for key in lane_keys:
        if key.endswith("_max_vls") and "max_op_vls" not in raw:
            yield (
                f"opensm_config.{key}: does not limit the lanes that ports run. "
                "max_op_vls does, but changing that takes links down."
            )
    blocked = lanes.blocked(settings)
    if blocked:
        yield (
            f"opensm_config: service levels {', '.join(map(str, sorted(blocked)))} go to lane 15 or to a "
            "lane with no weight, so they carry nothing. If they are in use, correct the sl2vl or vlarb keys."
        )
    for one in declared:
        if one.virtual_lane > 7 and settings["qos"] == "TRUE":
            yield (
                f"rdma_traffic_classes.{one.name}: few ports have lane {one.virtual_lane}, and the others "
                "fold it onto a lower one. Use a virtual_lane from 0 to 7."
            )
    for (key, value), text in _RISKY.items():
        if raw.get(key) == value:
            yield f"opensm_config.{key}: {text}"
    if "max_rate_enum" in raw or 7 < int(raw.get("force_link_speed_ext", 0)) < 30:
        key = "max_rate_enum" if "max_rate_enum" in raw else "force_link_speed_ext"
        yield f"opensm_config.{key}: this setting needs OpenSM 3.3.24. Older releases ignore it."


def _tables(
    settings: Mapping[str, str], parts: Sequence[pkeys.Partition], rules: Sequence[policy.Rule]
) -> dict[str, Any]:
    # What such an engine programs depends on the cabling, so it cannot be foretold.
    qos = settings["qos"] == "TRUE" and not lanes.engines_with_lanes(settings)
    by_kind = {kind: lanes.Lanes.of(settings, kind) for kind in lanes.KINDS if qos}
    named, others = pkeys.pkey_tables(parts)
    return {
        "qos": qos,
        "sl2vl": {kind: one.sl2vl for kind, one in by_kind.items()},
        "vlarb_low": {kind: one.low for kind, one in by_kind.items()},
        "vlarb_high": {kind: one.high for kind, one in by_kind.items()},
        "pkeys": named,
        "pkeys_all": others,
        "paths": paths.certain(rules, parts) if qos else [],
    }
