import pytest
from ansible_collections.weft.hpc.plugins.module_utils._slurm.changes import (
    cuts_off,
    restart_reasons,
    slurmd_restart_digest,
)
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release

RELEASES = ["22.05", "23.02", "23.11", "24.05", "24.11", "26.05"]
OLD, BEFORE_24_11 = RELEASES[:2], RELEASES[:4]
BASE = "ClusterName=c\nSlurmctldHost=ctl\nNodeName=n[1-2] CPUs=2\nPartitionName=a Nodes=ALL\n"


def files(text=BASE, **others):
    return {"slurm.conf": text, **{f"{name}.conf": body for name, body in others.items()}}


def restarts(new):
    """The releases on which slurmctld restarts, and those on which every slurmd does."""
    known = {name: Release.parse(name) for name in RELEASES}
    return (
        [name for name, each in known.items() if restart_reasons(files(), new, each)],
        [n for n, r in known.items() if slurmd_restart_digest(files(), r) != slurmd_restart_digest(new, r)],
    )


@pytest.mark.parametrize(
    ("line", "slurmctld", "slurmd"),
    [
        ("MinJobAge=5", [], []),
        ("PartitionName=b Nodes=n1", [], []),
        ("NodeName=n1 CPUs=2 Weight=5 Features=x", [], []),
        ("SlurmctldParameters=idle_on_node_suspend", [], []),
        ("SlurmctldParameters=enable_configless", OLD, []),
        ("SchedulerType=sched/builtin", OLD, []),
        ("TaskPlugin=task/cgroup", [], OLD),
        ("GresTypes=gpu", OLD, OLD),
        ("NodeName=n1 CPUs=4", OLD, OLD),
        ("NodeName=n3", BEFORE_24_11, BEFORE_24_11),
        ("SlurmctldHost=backup", RELEASES, []),
        ("SlurmdPort=7000", RELEASES, RELEASES),
        ("AuthType=auth/slurm", RELEASES, RELEASES),
    ],
)
def test_a_change_restarts_only_what_its_release_needs(line, slurmctld, slurmd):
    assert restarts(files(BASE + line)) == (slurmctld, slurmd)


def test_other_files_restart_only_old_releases():
    assert restarts(files(gres="NodeName=n1 Name=gpu File=/dev/x")) == (OLD, [])
    assert restarts(files(cgroup="CgroupPlugin=cgroup/v1")) == ([], OLD)
    assert restarts(files(cgroup="ConstrainCores=yes", gres="# none")) == ([], [])


def test_spelling_restarts_nothing():
    same = (
        "# new\nclustername = C\nControlMachine=ctl\nSlurmdPort=6818\nSwitchType=switch/none\n"
        "StateSaveLocation=/var/spool/\nNodeName=n2 Sockets=2\nNodeName=n1 Procs=2 NodeAddr=n1\n"
    )
    assert restarts(files(same)) == ([], [])
    assert cuts_off(files(), files(same)) == []


def test_reasons_name_the_change():
    new = files(BASE.replace("n[1-2]", "n[2-4]") + "SlurmUser=x")
    assert restart_reasons(files(), new, Release(22, 5)) == [
        "SlurmUser changed",
        "nodes added: n[3-4]",
        "nodes removed: n1",
    ]


def test_only_a_change_of_contact_cuts_nodes_off():
    assert cuts_off(files(), files(BASE + "SlurmctldPort=1\nSlurmUser=x")) == ["SlurmctldPort", "SlurmUser"]
    assert cuts_off(files(), files(BASE.replace("=ctl", "=other"))) == ["SlurmctldHost"]
    assert cuts_off(files(), files(BASE + "SlurmctldHost=backup\nNodeName=n3 Port=1")) == []
    assert cuts_off({}, files()) == []
