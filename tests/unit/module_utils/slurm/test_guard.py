from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result, run
from ansible_collections.weft.hpc.plugins.module_utils._slurm.guard import Source, guard
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Slurm
from ansible_collections.weft.hpc.plugins.module_utils._slurm.parse import parse
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release

RELEASE = Release(24, 11)
CONF = """ClusterName=Lab
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/weft-test/state/
NodeName=n1 CPUs=8 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:2
NodeName=n2
PartitionName=a
PartitionName=b
"""
CONFIG = """Configuration data as of 2026-01-01T00:00:00
AuthType                = auth/munge
ClusterName             = lab
SelectType              = select/cons_tres
SlurmUser               = slurm(64030)
SlurmdSpoolDir          = /var/spool/slurmd
StateSaveLocation       = /weft-test/state
SwitchType              = (null)
"""
NODES = """NodeName=n1 Arch=x86_64 CoresPerSocket=2
   Gres=gpu:a100:2(S:0,1)
   RealMemory=100 Sockets=2 Boards=1
   State=MIXED ThreadsPerCore=2
   Comment=was Sockets=4 Gres=gpu:8

NodeName=n2 CoresPerSocket=1
   Gres=(null)
   State=IDLE ThreadsPerCore=1

NodeName=dyn CoresPerSocket=1
   State=MIXED+DYNAMIC_NORM ThreadsPerCore=1
"""
PARTITIONS = "PartitionName=a\n   State=UP\n\nPartitionName=b\n   Hidden=YES\n"
ANSWERS = {"config": CONFIG, "nodes": NODES, "partitions": PARTITIONS}
RUNNING, PENDING = "7|RUNNING|n1||a\n", "8_[1-5]|PENDING||n2|a,b\n"


def judge(text, queue, state="/weft-test/state"):
    def slurm(argv, **_):
        return Result(0, ANSWERS.get(argv[-1], queue).replace("/weft-test/state", state))

    return guard(parse(text), None, [Source(Path("/x"), parse(CONF))], RELEASE, slurm, lambda *_: True)


def test_equivalent_spellings_lose_nothing():
    verdict = judge(CONF + "SwitchType=switch/none", RUNNING + PENDING + "9|RUNNING|dyn||a\n1|FAILED|n1||x\n")
    assert (verdict.problems, verdict.jobs) == ([], 3)


@pytest.mark.parametrize(
    ("old", "new", "queue", "named"),
    [
        ("=Lab", "=other", PENDING, "ClusterName"),
        ("=slurm", "=other", PENDING, "SlurmUser"),
        ("/state/", "/other", PENDING, "StateSaveLocation"),
        ("=Lab", "=Lab SelectType=select/linear", PENDING, "SelectType"),
        ("=Lab", "=Lab AuthType=auth/slurm", RUNNING, "AuthType"),
        ("=Lab", "=Lab SwitchType=switch/x", RUNNING, "SwitchType"),
        ("=Lab", "=Lab SlurmdSpoolDir=/x", RUNNING, "SlurmdSpoolDir"),
        ("Name=b", "Name=c", PENDING, "partition b"),
        ("Name=n2", "Name=n3", PENDING, "node n2"),
        ("Name=n1", "Name=n3", "7|SUSPENDED|n[1-2]||a\n", "node n1"),
        ("Name=n1", "Name=n3", "7|COMPLETING|n1||a\n", "node n1"),
        ("ThreadsPerCore=2", "Sockets=2", RUNNING, "ThreadsPerCore=1"),
        ("gpu:2", "gpu:1", RUNNING, "Gres=gpu:1"),
        ("gpu:2", "gpu:h100:2", RUNNING, "Gres=gpu:h100:2"),
        ("Gres=gpu:2", "", RUNNING, "Gres="),
    ],
)
def test_losing_change_is_refused_only_while_the_job_exists(old, new, queue, named):
    (problem,) = judge(CONF.replace(old, new), queue).problems
    assert named in problem
    assert f"job {queue.split('|')[0]}." in problem
    assert judge(CONF.replace(old, new), "").problems == []


@pytest.mark.parametrize(
    ("old", "new", "queue"),
    [
        ("Name=b", "Name=c", RUNNING),
        ("Name=n2", "Name=n3", RUNNING),
        ("Name=n2", "Name=n2 CPUs=4", PENDING),
        ("=Lab", "=Lab SlurmdSpoolDir=/x", PENDING),
        ("gpu:2", "gpu:2,shard:8 RealMemory=50", RUNNING),
    ],
)
def test_change_that_spares_the_jobs_passes(old, new, queue):
    assert judge(CONF.replace(old, new), queue).problems == []


@pytest.mark.parametrize(
    ("saved", "refused"), [(b"a,b", True), (b"b,a", True), (b"b", False), (b"xa,b", False)]
)
def test_running_job_keeps_every_partition_that_it_was_submitted_to(tmp_path, saved, refused):
    (tmp_path / "job_state").write_bytes(bytes(9) + (len(saved) + 1).to_bytes(4, "big") + saved + bytes(9))
    text = CONF.replace("Name=b", "Name=c") + f"StateSaveLocation={tmp_path}"
    problems = judge(text, RUNNING, str(tmp_path)).problems
    assert ["partition b may lose job 7:" in each for each in problems] == [True] * refused
    assert judge(text, "", str(tmp_path)).problems == []


def test_only_the_first_jobs_are_named():
    (problem,) = judge(
        CONF.replace("Name=a", "Name=c"), "".join(f"{n}|PENDING|||a\n" for n in range(50))
    ).problems
    assert "jobs 0, 1, 2, 3, 4 and 45 more" in problem


@pytest.mark.parametrize(("size", "refused"), [(None, False), (43, False), (900, True)])
def test_with_slurmctld_down_only_saved_jobs_forbid_a_risky_change(tmp_path, size, refused):
    last = CONF + f"StateSaveLocation={tmp_path}\n"
    if size:
        (tmp_path / "job_state").write_bytes(bytes(size))

    def down(text):
        return guard(
            parse(text), parse(last), [Source(Path("/x"), parse(last))], RELEASE, None, lambda *_: False
        )

    assert down(last + "MinJobAge=1\nNodeName=n3").problems == []
    verdict = down(last.replace("Name=b", "Name=c"))
    assert verdict.jobs is None
    assert ["partition b" in each and "Start slurmctld" in each for each in verdict.problems] == [
        True
    ] * refused


def test_broken_file_falls_back_and_hung_controller_is_asked_once():
    sources = [Source(Path(name), parse(CONF)) for name in ("/disk", "/previous")]
    calls = []

    def broken(argv, **_):
        if "SLURM_CONF=/disk" in argv:
            return Result(1, err="fatal: Unable to process configuration file")
        return Result(0, ANSWERS.get(argv[-1], RUNNING))

    def hung(argv, **_):
        calls.append(argv)
        return Result(124, err="env gave no answer in 8 s")

    assert guard(parse(CONF), None, sources, RELEASE, broken, lambda *_: True).jobs == 1
    assert guard(parse(CONF), None, sources, RELEASE, hung, lambda *_: True).jobs is None
    assert len(calls) == 1


def test_state_of_another_cluster_is_refused(tmp_path):
    (tmp_path / "clustername").write_text("old|1234")
    conf = f"StateSaveLocation={tmp_path}\nClusterName="
    assert "state of cluster old" in guard(parse(conf + "new"), None, [], RELEASE, None).problems[0]
    assert guard(parse(conf + "Old"), None, [], RELEASE, None).problems == []
    assert guard(parse(conf + "new"), parse(conf + "old"), [], RELEASE, None).problems == []


def test_admin_environment_does_not_reach_the_commands(monkeypatch):
    monkeypatch.setenv("SQUEUE_USERS", "me")
    monkeypatch.setenv("SLURM_CONF", "/mine")
    seen = Slurm(run, "/ours").ask("printenv").splitlines()
    assert [line for line in seen if line.startswith(("SLURM", "SQUEUE"))] == ["SLURM_CONF=/ours"]


@pytest.mark.parametrize(
    ("nodes", "flags", "refused"),
    [("n[1-2]", "SPEC_NODES", True), ("n1", "", False), ("(null)", "", False), ("n2", "ALL_NODES", False)],
)
def test_reserved_node_is_not_removed(monkeypatch, nodes, flags, refused):
    shown = f"ReservationName=a class StartTime=x Nodes={nodes} NodeCnt=2 Flags={flags} TRES=cpu=2\n"
    monkeypatch.setitem(ANSWERS, "reservations", shown)
    said = "".join(judge(CONF.replace("NodeName=n2\n", ""), "").problems)
    assert ("n2 would take it from reservation a class" in said) == refused
