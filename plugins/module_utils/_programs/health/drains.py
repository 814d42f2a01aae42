"""Draining and resuming this node, without touching another's drain or passing the cap."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..._errors import Refused
from ..._host.commands import Runner

MARK = "weft-health: "
MOST_REASON = 240
CALL_SECONDS = 8
_SPREAD_SECONDS = 6.0
_LOOKS = 5
# Slurm or an admin is busy with such a node, and resuming it is for them to do.
_HELD = frozenset(["DOWN", "FAIL", "INVALID_REG", "REBOOT_REQUESTED", "REBOOT_ISSUED"])


@dataclass(frozen=True)
class Node:
    states: frozenset[str]
    reason: str = ""

    @property
    def is_ours(self) -> bool:
        return "DRAIN" in self.states and self.reason.startswith(MARK)

    @property
    def is_free(self) -> bool:
        """Whether a drain would overwrite nothing that anyone wrote."""
        if self.states & {"DRAIN", "FAIL"}:
            return False
        # A node that boots is still down for this reason, and gets jobs as soon as it registers.
        # One that was undrained before it registered may still carry our words.
        return self.reason in ("", "Not responding") or self.reason.startswith(MARK)


def parse_nodes(text: str) -> dict[str, Node]:
    """What `scontrol show nodes` prints. It indents all but a record's first line."""
    nodes = {}
    for record in re.split(r"(?m)^NodeName=", text)[1:]:
        facts = re.split(r"(?m)^ +(?:Comment|Extra)=", record)[0]
        state, reason = (re.search(rf"(?m)^ +{line}", facts) for line in (r"State=(\S+)", "Reason=(.*)"))
        if state:
            words = re.sub(r" \[[^\[\]]*@[^\[\]]*\]$", "", reason[1]) if reason else ""
            nodes[record.split()[0]] = Node(frozenset(state[1].split("+")), words)
    return nodes


def reason_for(faults: Sequence[str]) -> str:
    joined = "; ".join([*(fault.removesuffix(".") for fault in faults[:-1]), *faults[-1:]])
    # scontrol strips a double quote from the end, and the reason would never equal what was asked for.
    text = "".join(c if c.isprintable() else " " for c in joined).replace('"', "'")
    text = MARK + " ".join(text.split())
    return text if len(text) <= MOST_REASON else text[: MOST_REASON - 3] + "..."


@dataclass(frozen=True)
class Drains:
    """Each public method returns a sentence on what it did."""

    node: str
    percent: int
    run: Runner
    dry_run: bool = False
    pause: Callable[[float], None] = time.sleep

    def resume(self) -> tuple[str, bool]:
        """The sentence, and whether the node is now rid of any drain of ours."""
        mine = self._nodes(self.node)[self.node]
        if not mine.is_ours:
            return "", True
        if mine.states & _HELD:
            return f"{self.node} stays drained while it is {'+'.join(sorted(mine.states & _HELD))}.", False
        if self.dry_run:
            return f"{self.node} would be resumed.", False
        self._undrain()
        return f"{self.node} is resumed.", True

    def drain(self, reason: str) -> str:
        mine = self._nodes(self.node)[self.node]
        if mine.is_ours:
            if mine.reason != reason and not mine.states & _HELD and not self.dry_run:
                self._drain(reason)
            return f"{self.node} stays drained."
        if not mine.is_free:
            return self._left(mine)
        nodes = self._nodes()
        if self._room(nodes) > 0 and not self.dry_run:
            # Slurm starts the program on all nodes at once. Taking turns makes a race for the cap rare.
            self.pause(sorted(nodes).index(self.node) * min(0.25, _SPREAD_SECONDS / len(nodes)))
            nodes = self._nodes()
        if not nodes[self.node].is_free:
            return self._left(nodes[self.node])
        if self._room(nodes) <= 0:
            return self._capped(nodes)
        if self.dry_run:
            return f"{self.node} would be drained."
        self._drain(reason)
        try:
            return self._confirm(nodes)
        except Refused:
            # A controller too busy to answer is a sign that many nodes are at this very step.
            self._undrain()
            raise

    def _confirm(self, before: Mapping[str, Node]) -> str:
        """Keep the new drain only on seeing the cap hold with it.

        Slurm has no way to test and set. But of the nodes that keep their drains, the last to drain has
        seen all the others. Too many newcomers give way in the order of their names, so that some stay.
        """
        for look in range(_LOOKS):
            self.pause(look * 0.5)
            nodes = self._nodes()
            if not nodes[self.node].is_ours:
                return self._left(nodes[self.node])
            if self._room(nodes) >= 0:
                return f"{self.node} is drained."
            ahead = (_ours(nodes) & _ours(before)) | {name for name in _ours(nodes) if name < self.node}
            if len(ahead) >= self._cap(nodes):
                break
        self._undrain()
        return self._capped(nodes)

    def _cap(self, nodes: Mapping[str, Node]) -> int:
        return max(1, len(nodes) * self.percent // 100)

    def _room(self, nodes: Mapping[str, Node]) -> int:
        return self._cap(nodes) - len(_ours(nodes))

    def _capped(self, nodes: Mapping[str, Node]) -> str:
        return (
            f"{self.node} is NOT drained: weft-health has reached its cap, {self._cap(nodes)} of "
            f"{len(nodes)} nodes. Look for a common cause, or raise health_max_drain_percent."
        )

    def _left(self, node: Node) -> str:
        return (
            f"{self.node} is left as it is: {'+'.join(sorted(node.states))} ({node.reason or 'no reason'})."
        )

    def _nodes(self, *names: str) -> dict[str, Node]:
        nodes = parse_nodes(self._scontrol("--all", "show", "nodes", *names))
        if self.node not in nodes:
            raise Refused(f"slurmctld knows no node {self.node}. Run site.yml to add it.")
        return nodes

    def _drain(self, reason: str) -> None:
        self._scontrol("update", f"NodeName={self.node}", "State=DRAIN", f"Reason={reason}")

    def _undrain(self) -> None:
        # RESUME would also lift DOWN, and cancel a reboot.
        self._scontrol("update", f"NodeName={self.node}", "State=UNDRAIN")

    def _scontrol(self, *arguments: str) -> str:
        result = self.run(["scontrol", *arguments], timeout=CALL_SECONDS)
        if not result.ok:
            said = (result.err.strip() or result.said or f"exit status {result.code}").splitlines()[-1]
            raise Refused(f"scontrol failed, so the next run tries again: {said}")
        return result.out


def _ours(nodes: Mapping[str, Node]) -> set[str]:
    return {name for name, node in nodes.items() if node.is_ours}
