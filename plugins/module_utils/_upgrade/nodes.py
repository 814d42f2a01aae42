"""On the controller: keeping new jobs off the nodes whose slurmd is about to go, and trying the first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._errors import Refused
from .._slurm.hostlist import fold
from .._slurm.live import NoAnswer, Node, Slurm
from .._slurm.trial_job import Clock

REASON = "Slurm is being upgraded"
_OUT = {"DRAIN", "FAIL", "MAINTENANCE", "RESERVED", "NOT_RESPONDING", "INVALID_REG", "POWERED_DOWN"}
_REGISTER_SECONDS = 120


def _is_ours(node: Node) -> bool:
    return "DRAIN" in node.flags and node.reason == REASON


def free_share(slurm: Slurm) -> dict[str, float]:
    """How much of its CPUs each node that takes jobs has free. Empty while slurmctld does not answer."""
    try:
        found = slurm.nodes().values()
    except NoAnswer:
        return {}
    return {
        node.name: 1 - int(node.fields.get("cpualloc", 0)) / max(int(node.fields.get("cputot", 1)), 1)
        for node in found
        if node.state != "DOWN" and node.partitions and (_is_ours(node) or not node.flags & _OUT)
    }


def wide_jobs(slurm: Slurm) -> list[list[str]]:
    """The nodes of each job that has several."""
    return [list(names) for names in {job.nodes for job in slurm.jobs()} if len(names) > 1]


def drain(slurm: Slurm, names: Sequence[str]) -> bool:
    """A node that is out already keeps its reason."""
    found = slurm.nodes()
    chosen = [
        name
        for name in names
        if name in found and found[name].state != "DOWN" and not found[name].flags & {"DRAIN", "FAIL"}
    ]
    if chosen:
        slurm.ask("scontrol", "update", f"NodeName={fold(chosen)}", "State=DRAIN", f"Reason={REASON}")
    return bool(chosen)


def undrain(slurm: Slurm, versions: Mapping[str, str], clock: Clock) -> bool:
    """Give back the nodes that we drained, once each has registered with its version, if it has one."""
    found: dict[str, Node] = {}

    def late() -> list[str]:
        return [
            name
            for name, version in versions.items()
            if version and name in found and not found[name].fields.get("version", "").startswith(version)
        ]

    def all_there() -> bool:
        found.update(slurm.nodes())
        return not late()

    clock.wait(all_there, _REGISTER_SECONDS)
    missing = late()
    chosen = [name for name in versions if name in found and _is_ours(found[name]) and name not in missing]
    if chosen:
        slurm.ask("scontrol", "update", f"NodeName={fold(chosen)}", "State=UNDRAIN")
    if missing:
        raise Refused(
            f"{fold(missing)}: the new slurmd has not registered in {_REGISTER_SECONDS} s, and the node "
            "stays drained. Read its log, and run again."
        )
    return bool(chosen)


def run_job(slurm: Slurm, name: str, seconds: int) -> str:
    node, partitions = slurm.nodes().get(name), slurm.partitions()
    usable = [each for each in (node.partitions if node else ()) if partitions[each].get("state") == "UP"]
    # From the lowest tier, the job preempts nothing.
    usable.sort(key=lambda each: int(partitions[each].get("prioritytier", 0)))
    said = "it is in no partition that is up"
    for partition in usable:
        result = slurm.call(
            "timeout", "--kill-after=5", str(seconds + 60),
            "srun", f"--immediate={seconds}", "--priority=TOP", "--job-name=weft-canary",
            f"--partition={partition}", f"--nodelist={name}", "--ntasks=1", "--mem=64M", "--time=1",
            "--mpi=none", "--chdir=/", "--input=none", "/bin/sh", "-c", 'echo "$SLURM_JOB_ID"',
            timeout=seconds + 75,
        )  # fmt: skip
        if result.ok and result.out.strip():
            return f"The canary {name} ran job {result.out.split()[0]}."
        said = "; ".join(result.err.strip().splitlines()[-6:]) or "srun gave up waiting"
        if "Unable to allocate resources" not in said:
            drain(slurm, [name])
            break
    raise Refused(
        f"The canary {name} ran no job: {said}. The other nodes stay drained. If it is merely full, run "
        "again later, or name another node with -e upgrade_canary=HOST."
    )
