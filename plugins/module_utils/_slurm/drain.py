"""Taking nodes out of service, without touching those that someone else has taken out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from .._errors import refuse_if
from .hostlist import fold, natural_key
from .live import NoAnswer, Node, Slurm

LONGEST_REASON = 500
REBOOT_MARK = "weft-reboot: "
# Reasons that no person gave, and that end with no person's doing.
PASSING = ("Not responding", "Node unexpectedly rebooted", "weft-health: ", REBOOT_MARK)


@dataclass
class Outcome:
    drained: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def drain(
    slurm: Slurm,
    reasons: Mapping[str, object],
    *,
    only_look: bool = False,
    ignore_unknown: bool = False,
    keep_out: bool = False,
) -> Outcome:
    wanted = {str(name): one_line(reason) for name, reason in reasons.items()}
    if not wanted:
        return Outcome()
    try:
        nodes = slurm.nodes()
    except NoAnswer as error:
        raise NoAnswer(f"slurmctld does not answer ({error}). Start it, then drain again.") from None
    refuse_if(_mistakes(wanted, nodes, ignore_unknown))
    outcome = choose(nodes, wanted, keep_out=keep_out)
    if only_look:
        return outcome

    chosen, outcome.drained = outcome.drained, {}
    for reason, names in by_reason(chosen).items():
        try:
            set_drained(slurm, names, reason)
        except NoAnswer as error:
            # Each further call could wait as long as this one did.
            rest = fold(name for name in chosen if name not in outcome.drained)
            outcome.problems.append(f"{rest}: not drained ({error}). Run this as root on a controller.")
            break
        outcome.drained.update(dict.fromkeys(names, reason))
    return outcome


def choose(nodes: Mapping[str, Node], wanted: Mapping[str, str], *, keep_out: bool = False) -> Outcome:
    """What draining would do. `keep_out` also drains the nodes that would return to service by themselves."""
    outcome = Outcome()
    for name in sorted(wanted, key=natural_key):
        node = nodes.get(name)
        if node is None:
            outcome.warnings.append(f"{name}: not drained, as Slurm has no such node.")
        elif keep_out and node.reason.startswith(PASSING) and not _is_starting_a_job(node):
            outcome.drained[name] = wanted[name]
        elif is_drained(node):
            outcome.left[name] = node.reason
        elif keep_out and node.state == "DOWN":
            # With ReturnToService=2, a node that is only down takes jobs as soon as it registers.
            outcome.drained[name] = node.reason or wanted[name]
        elif obstacle := _obstacle(node):
            outcome.left[name] = node.reason
            outcome.warnings.append(f"{name}: not drained, as {obstacle}. Drain it again once it is up.")
        else:
            outcome.drained[name] = wanted[name]
    return outcome


def is_drained(node: Node) -> bool:
    return bool(node.flags & {"DRAIN", "FAIL"})


def set_drained(slurm: Slurm, names: Iterable[str], reason: str) -> None:
    # scontrol takes one quote off each end, which would otherwise be the reason's own.
    slurm.ask("scontrol", "update", f"NodeName={fold(names)}", "State=DRAIN", f'Reason="{reason}"')


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(reason, []).append(name)
    return groups


def one_line(reason: object) -> str:
    """Empty, for what cannot be a reason."""
    if isinstance(reason, bool) or not isinstance(reason, (str, int, float)):
        return ""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in str(reason)).split())


def _mistakes(wanted: Mapping[str, str], nodes: Mapping[str, Node], ignore_unknown: bool) -> Iterator[str]:
    for name, reason in wanted.items():
        if name not in nodes and not ignore_unknown:
            yield f"reasons.{name}: Slurm has no such node. Give one name a key, as `sinfo --Node` shows it."
        if not reason:
            yield f"reasons.{name}: Slurm drains no node without a reason. Give a few words."
        elif len(reason) > LONGEST_REASON:
            yield f"reasons.{name}: is longer than {LONGEST_REASON} characters. Shorten it."


def _obstacle(node: Node) -> str | None:
    if node.reason or node.state == "DOWN":
        return f"it is {node.label}, and would lose its reason ({node.reason or 'none given'})"
    if _is_starting_a_job(node):
        return "it is powering up for a job, which a drain would kill or requeue"
    return None


def _is_starting_a_job(node: Node) -> bool:
    return node.state in ("ALLOCATED", "MIXED") and bool(node.flags & {"POWERING_UP", "POWERED_DOWN"})
