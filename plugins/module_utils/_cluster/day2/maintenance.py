"""The plans of drain.yml and resume.yml, and the host lists that they and reboot.yml take."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..._errors import Refused, refuse_if
from ..._slurm import drain, hostlist, resume
from ..._slurm.live import Node, few
from ..stages import Plan

Lines = list[str]


def named(variable: str, value: Any, known: Collection[str]) -> tuple[list[str], list[str]]:
    """The nodes of a host list, or of a list of them; and the problems."""
    parts = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(part, bool) or not isinstance(part, (str, int)) for part in parts):
        return [], [f"{variable}: must be a Slurm host list, such as n[1-4,7], or a list of those."]
    try:
        names = list(dict.fromkeys(hostlist.expand(",".join(map(str, parts)))))
    except Refused as error:
        return [], [f"{variable}: {problem}" for problem in error.problems]
    if not names:
        return [], [f"{variable}: names no node. Give a Slurm host list, as in -e '{variable}=n[1-4,7]'."]
    if unknown := [name for name in names if name not in known]:
        problem = f"{variable}: Slurm has no node {few(unknown)}. Use the names that `sinfo --Node` shows."
        return [name for name in names if name in known], [problem]
    return names, []


def listed(verb: str, reasons: Mapping[str, str]) -> Lines:
    return [f"{verb} {hostlist.fold(names)}: {why}" for why, names in drain.by_reason(reasons).items()]


def plan_drain(settings: Mapping[str, Any], nodes: Mapping[str, Node]) -> tuple[Plan, Lines]:
    names, problems = named("drain_nodes", settings["drain_nodes"], nodes)
    reason = drain.one_line(settings["drain_reason"])
    refuse_if([*problems, *_reason_problems(reason)])
    reasons = dict.fromkeys(names, reason)
    outcome = drain.choose(nodes, reasons, keep_out=True)
    lines = listed("Drain", outcome.drained) + listed("Leave", outcome.left)
    return _plan(settings, reasons), lines


def _reason_problems(reason: str) -> Iterator[str]:
    if not reason:
        yield """drain_reason: is not set. Give a few words, as in -e 'drain_reason="new DIMM"'."""
    elif len(reason) > drain.LONGEST_REASON:
        yield f"drain_reason: is longer than {drain.LONGEST_REASON} characters. Shorten it."
    elif reason.startswith(drain.PASSING):
        yield "drain_reason: starts like a reason that Slurm or Weft lifts by itself. Use other words."


def plan_resume(settings: Mapping[str, Any], nodes: Mapping[str, Node]) -> tuple[Plan, Lines]:
    names, problems = named("resume_nodes", settings["resume_nodes"], nodes)
    reason, any_reason = drain.one_line(settings["resume_reason"]), settings["resume_any_reason"]
    found = {name: resume.given_reason(nodes[name]) for name in names if resume.is_out(nodes[name])}
    if reason and any_reason:
        problems.append("resume_reason and resume_any_reason: give only one of them.")
    elif not reason and not any_reason and len(set(found.values())) > 1:
        problems.append(
            "resume_nodes: these are out for different reasons, and some may not be yours to lift. "
            "Give the one to lift as resume_reason, or set resume_any_reason=true."
        )
        problems += [f"{hostlist.fold(group)}: {why}" for why, group in drain.by_reason(found).items()]
    refuse_if(problems)
    outcome = resume.choose(nodes, {name: reason or why for name, why in found.items()})
    lines = listed("Resume", outcome.resumed) + listed("Leave", outcome.left)
    lines += listed("Leave", {name: "not drained or down" for name in names if name not in found})
    return _plan(settings, outcome.resumed), lines


def _plan(settings: Mapping[str, Any], reasons: Mapping[str, str]) -> Plan:
    return Plan(shared={"maintenance": {"reasons": reasons, "config_dir": settings["slurm_config_dir"]}})
