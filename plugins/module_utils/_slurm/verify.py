"""Whether the cluster works: its daemons answer, its nodes are registered, and a job runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._host import network
from .hostlist import fold
from .live import ASLEEP, NoAnswer, Node, Slurm, few, user_name
from .trial_job import NAME, Clock, run_jobs

# The reason of a node that was drained to be removed. One that is expected has been put back since.
LEAVING = "weft: leaving the cluster"

_SILENCE = ("Not responding", "Node unexpectedly rebooted")
_BAD_REGISTRATION = re.compile(
    r"Low (?:RealMemory|CPUs|TmpDisk|socket\*core\*thread count)|CoreSpec differ|Could not unpack gres"
    r"|Reported active features|gres/\S+ (?:count|type|GRES) "
)
_NO_ADDRESS = "NO NETWORK ADDRESS"
# A slurmd that has just been given a corrected file registers again within moments.
_INVALID_GRACE = 5
_ACCOUNTING_DELAY = 30
_SUMMARY_GROUPS = 12


@dataclass(frozen=True)
class Request:
    nodes: Sequence[str] = ()
    excused: frozenset[str] = frozenset()
    submit_hosts: Sequence[str] = ()
    job: bool = False
    accounting: bool = False
    resume: bool = False
    timeout: float = 60
    only_look: bool = False


@dataclass
class Report:
    summary: list[str] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)
    job_ids: list[int] = field(default_factory=list)
    ran_on: list[str] = field(default_factory=list)
    resumed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def verify(slurm: Slurm, request: Request, clock: Clock) -> Report:
    report = Report(warnings=_unresolved(request.submit_hosts))
    try:
        config = slurm.config()
        cluster = config.get("clustername", "")
        report.summary.append(f"Cluster {cluster}, Slurm {config.get('slurm_version', 'of unknown version')}")
        watch = _Watch(slurm, request, user_name(config.get("slurmuser", "")), clock, report)
        watch.settle()
        report.states = _grouped((node.label, node.name) for node in watch.nodes.values())
        report.summary += _describe(watch.nodes.values())
        if report.resumed:
            verb = "Would resume" if request.only_look else "Resumed"
            report.summary.append(f"{verb}: {fold(report.resumed)}")
        recording = request.accounting and _accounting(slurm, cluster, request, clock, report)
        if not request.accounting:
            report.summary.append("Accounting: not checked")
        if request.job and not request.only_look:
            _job(slurm, request, config, recording, clock, report)
        else:
            report.summary.append(f"Job: none {'in check mode' if request.job else 'asked for'}")
    except NoAnswer as error:
        report.problems.append(
            f"slurmctld does not answer: {error}. See `journalctl -u slurmctld` and its log."
        )
    return report


def _unresolved(hosts: Sequence[str]) -> list[str]:
    names = fold(name for name, addresses in network.resolve(hosts).items() if not addresses)
    text = (
        f"The controller cannot resolve {names}. slurmctld finds an srun by its host's short name, and may "
        "stand still for 10 s each time that fails. "
        "Add it to DNS or /etc/hosts, or set etc_hosts_manage: true."
    )
    return [text] if names else []


class _Watch:
    """Waits until the expected nodes have registered, resuming on the way those that may be resumed."""

    def __init__(self, slurm: Slurm, request: Request, slurm_user: str, clock: Clock, report: Report) -> None:
        self.slurm, self.request, self.slurm_user = slurm, request, slurm_user
        self.clock, self.report = clock, report
        self.nodes: dict[str, Node] = {}

    def settle(self) -> None:
        grace = self.clock.now() + _INVALID_GRACE

        def settled() -> bool:
            self.nodes = self.slurm.nodes()
            if self._resume():
                self.nodes = self.slurm.nodes()
            return not any(
                self._silent(node) or (self._invalid(node) and self.clock.now() < grace)
                for node in self._expected()
            )

        self.clock.wait(settled, self.request.timeout)
        self._judge()

    def _expected(self) -> list[Node]:
        return [self.nodes[name] for name in self.request.nodes if name in self.nodes]

    def _put_out_by_slurm(self, node: Node) -> bool:
        """SlurmUser may be root, as the admin is, so the reason must be one of Slurm's own as well."""
        if node.reason == LEAVING:
            return "DRAIN" in node.flags
        if node.reason_by != self.slurm_user or "FAIL" in node.flags:
            return False
        if node.reason in _SILENCE:
            return node.state == "DOWN" and "DRAIN" not in node.flags
        return "DRAIN" in node.flags and bool(_BAD_REGISTRATION.match(node.reason))

    def _invalid(self, node: Node) -> bool:
        by_admin = node.reason_by not in ("", self.slurm_user)
        return "INVALID_REG" in node.flags and node.name not in self.request.excused and not by_admin

    def _silent(self, node: Node) -> bool:
        if node.registered and "NOT_RESPONDING" not in node.flags:
            return False
        if node.state == "FUTURE" or node.flags & ASLEEP or "CLOUD" in node.flags:
            return False
        return not _out_of_service(node) or self._put_out_by_slurm(node)

    def _recovered(self) -> list[Node]:
        return [
            node
            for node in self._expected()
            if self._put_out_by_slurm(node)
            and node.registered
            and not node.flags & {"NOT_RESPONDING", "INVALID_REG", "REBOOT_REQUESTED", *ASLEEP}
        ]

    def _resume(self) -> bool:
        done = set(self.report.resumed)
        names = [node.name for node in self._recovered() if node.name not in done]
        if not names or not self.request.resume:
            return False
        if not self.request.only_look:
            result = self.slurm.call("scontrol", "update", f"NodeName={fold(names)}", "State=RESUME")
            if not result.ok:
                self.report.problems.append(f"Node {fold(names)} could not be resumed: {result.said}")
        self.report.resumed += names
        return not self.request.only_look

    def _judge(self) -> None:
        problems: list[tuple[str, str]] = []
        warnings: list[tuple[str, str]] = []
        for name in self.request.nodes:
            if name not in self.nodes:
                problems.append(("is unknown to slurmctld, which does not run the current slurm.conf.", name))
        for node in self._expected():
            if "INVALID_REG" in node.flags:
                text = (
                    f"registers with less than, or other than, its definition: {node.reason}. "
                    "Compare `slurmd -C` there with slurm.conf, and repair the node or its definition."
                )
                (problems if self._invalid(node) else warnings).append((text, node.name))
            elif node.reason.startswith(_NO_ADDRESS):
                text = (
                    "has no address that slurmctld can resolve. Add it to DNS or /etc/hosts, or set NodeAddr."
                )
                problems.append((text, node.name))
            elif self._silent(node):
                text = (
                    f"is not {'responding' if node.registered else 'registered'} after "
                    f"{self.request.timeout:g} s ({node.label}). See `journalctl -u slurmd` there. Likely "
                    "causes: slurmd is down, a firewall, name resolution, or munge (keys or clocks)."
                )
                problems.append((text, node.name))
        if not self.request.resume:
            for node in self._recovered():
                text = f"works again but is still out of service ({node.reason}). Resume it with scontrol."
                warnings.append((text, node.name))
        self.report.problems += [f"Node {names} {text}" for text, names in _grouped(problems).items()]
        self.report.warnings += [f"Node {names} {text}" for text, names in _grouped(warnings).items()]


def _out_of_service(node: Node) -> bool:
    return node.state == "DOWN" or bool(node.flags & {"DRAIN", "FAIL"})


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    groups = defaultdict(list)
    for key, name in pairs:
        groups[key].append(name)
    return {key: fold(names) for key, names in groups.items()}


def _describe(nodes: Iterable[Node]) -> list[str]:
    states, partitions = [], []
    for node in nodes:
        unheard = not node.registered and node.state != "FUTURE" and not node.flags & ASLEEP
        remarks = ", ".join(filter(None, [node.reason, "not registered" if unheard else ""]))
        states.append((node.label + (f" ({remarks})" if remarks else ""), node.name))
        partitions += [(name, node.name) for name in node.partitions]
    lines = [f"Nodes {state}: {names}" for state, names in _grouped(states).items()] or ["Nodes: none"]
    if len(lines) > _SUMMARY_GROUPS:
        lines[_SUMMARY_GROUPS:] = [f"... and {len(lines) - _SUMMARY_GROUPS} more groups: see `sinfo -R`"]
    listed = few((f"{name} ({names})" for name, names in _grouped(partitions).items()), _SUMMARY_GROUPS)
    return [*lines, f"Partitions: {listed or 'none with nodes'}"]


def _accounting(slurm: Slurm, cluster: str, request: Request, clock: Clock, report: Report) -> bool:
    def registered() -> bool:
        rows = slurm.ask("sacctmgr", "-nP", "show", "cluster", cluster, "format=Cluster,ControlHost")
        return any(re.match(rf"{re.escape(cluster)}\|[^|]", row) for row in rows.splitlines())

    try:
        if clock.wait(registered, request.timeout):
            report.summary.append("Accounting: slurmdbd answers and the cluster is registered")
            return True
        problem = (
            f"Cluster {cluster} is not registered with slurmdbd. slurmctld registers it when it connects: "
            "check AccountingStorageHost, and that both daemons have the same SlurmUser and munge key."
        )
    except NoAnswer as error:
        problem = f"slurmdbd does not answer: {error}. See `journalctl -u slurmdbd` and its log on its host."
    report.problems.append(problem)
    report.summary.append("Accounting: not working")
    return False


def _job(
    slurm: Slurm, request: Request, config: Mapping[str, str], recording: bool, clock: Clock, report: Report
) -> None:
    outcome = run_jobs(slurm, request.nodes, config, clock)
    report.job_ids, report.ran_on = outcome.job_ids, outcome.ran_on
    report.problems += outcome.problems
    ids = [str(number) for number in outcome.job_ids]
    ran = f"{few(ids)} ran on {fold(outcome.ran_on)}" if ids else "none ran"

    def recorded() -> bool:
        argv = ["sacct", "-nPX", "--allusers", f"--jobs={','.join(ids)}", "--format=JobIDRaw,JobName"]
        return {f"{number}|{NAME}" for number in ids} <= set(slurm.call(*argv).out.splitlines())

    if ids and recording:
        if clock.wait(recorded, _ACCOUNTING_DELAY):
            ran += ", and sacct has the record"
        else:
            report.problems.append(
                f"Job {few(ids)} ran, but sacct has no record of it after {_ACCOUNTING_DELAY} s. "
                "See the DBD agent queue in `sdiag`, and slurmdbd's log."
            )
    notes = outcome.notes if request.nodes else ["no node was named"]
    report.summary.append("; ".join([f"Job: {ran}", *notes]))
