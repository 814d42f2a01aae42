"""Returning nodes to service, without undoing what someone did for another reason."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .._errors import refuse_if
from .drain import is_drained
from .hostlist import fold
from .live import Node, Slurm

# Slurm adds this to a drained node's reason when the node has been off for SlurmdTimeout.
_SILENCE = " : Not responding"


@dataclass
class Outcome:
    # Each with the reason that it had.
    resumed: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)


def is_out(node: Node) -> bool:
    return node.state == "DOWN" or is_drained(node)


def given_reason(node: Node) -> str:
    return node.reason.removesuffix(_SILENCE)


def choose(nodes: Mapping[str, Node], reasons: Mapping[str, str]) -> Outcome:
    """Of the nodes in `reasons`, those that are out of service for just that reason."""
    outcome, invalid = Outcome(), []
    for name, reason in reasons.items():
        node = nodes.get(name)
        if node is None or not is_out(node):
            continue
        if reason not in (node.reason, given_reason(node)):
            outcome.left[name] = given_reason(node)
        elif "INVALID_REG" in node.flags:
            invalid.append(
                f"{name}: Slurm will not resume it, as it registers with less than its definition "
                f"({node.reason}). Repair it, or run site.yml with slurm_accept_hardware=true."
            )
        else:
            outcome.resumed[name] = given_reason(node)
    refuse_if(invalid)
    return outcome


def put_back(slurm: Slurm, nodes: Iterable[Node]) -> None:
    by_state: dict[str, list[str]] = {}
    for node in nodes:
        # RESUME would also cancel a reboot that someone has asked Slurm for.
        state = "RESUME" if node.state == "DOWN" or "FAIL" in node.flags else "UNDRAIN"
        by_state.setdefault(state, []).append(node.name)
    for state, names in by_state.items():
        slurm.ask("scontrol", "update", f"NodeName={fold(names)}", f"State={state}")


def resume(slurm: Slurm, reasons: Mapping[str, str], *, only_look: bool = False) -> Outcome:
    nodes = slurm.nodes()
    outcome = choose(nodes, reasons)
    if not only_look:
        put_back(slurm, (nodes[name] for name in outcome.resumed))
    return outcome
