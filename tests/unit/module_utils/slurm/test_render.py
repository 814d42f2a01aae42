from contextlib import suppress

from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from hypothesis import given, settings
from hypothesis import strategies as st

HEADER = "# Written by Weft (weft.hpc). Change the inventory, not this file.\n"


def test_every_file_starts_with_the_header(site):
    assert list(site().files) == ["slurm.conf", "gres.conf", "cgroup.conf"]
    files = site(acct_gather={"profilehdf5dir": "/p"}).files
    assert files["acct_gather.conf"] == HEADER + "\nProfileHDF5Dir=/p\n"
    assert all(text.startswith(HEADER) for text in files.values())


def test_cluster_without_nodes_warns(site):
    assert "may not start without one" in site().warnings


def test_release_before_the_oldest_is_refused(refusal):
    assert "Use 22.05 or newer" in refusal("21.08")


def test_order_of_dictionaries_does_not_show(site, machine):
    def backwards(value):
        if isinstance(value, dict):
            return {key: backwards(value[key]) for key in reversed(value)}
        return [backwards(item) for item in value] if isinstance(value, list) else value

    request = {
        "facts": {"b": machine(), "a2": machine(1), "a10": machine(1)},
        "config": {"KillWait": 1, "WaitTime": 2, "MinJobAge": 3, "FastSchedule": 1, "ExtSensorsFreq": 1},
        "nodes": [{"name": "b", "Weight": 1, "Features": "x", "TmpDisk": 5}],
        "partitions": [{"name": "p", "Nodes": "ALL", "Hidden": True, "MaxNodes": 2}],
        "cgroup": {"MinRAMSpace": 1, "AllowedRAMSpace": 99.5},
    }
    assert site(**request).rendered == site(**backwards(request)).rendered


def test_two_node_epyc_site_is_expressible(site, machine):
    layout = {"Sockets": 2, "CoresPerSocket": 64, "ThreadsPerCore": 2}
    epyc = site(
        "22.05",
        controllers=["epyc.node1"],
        facts=dict.fromkeys(["epyc.node1", "epyc.node2"], machine(1, 2, 1, memory=8000)),
        config={
            "ClusterName": "epyc",
            "SlurmUser": "slurm1",
            "SelectTypeParameters": "CR_Core",
            "ProctrackType": "proctrack/linuxproc",
            "SlurmdParameters": "config_overrides",
        },
        nodes=[
            {"name": "epyc.node1", "NodeAddr": "192.0.2.11", **layout},
            {"name": "epyc.node2", "NodeAddr": "192.0.2.12", **layout},
        ],
        partitions=[
            {"name": "control", "Nodes": "epyc.node1", "Default": True},
            {"name": "compute", "Nodes": "epyc.node2"},
        ],
    )
    assert {
        "ClusterName=epyc",
        "SlurmctldHost=epyc.node1",
        "SlurmUser=slurm1",
        "SelectTypeParameters=CR_Core",
        "ProctrackType=proctrack/linuxproc",
        "NodeName=epyc.node[1-2] NodeAddr=192.0.2.[11-12] CPUs=256 Sockets=2 CoresPerSocket=64 "
        "ThreadsPerCore=2 RealMemory=7808",
        "PartitionName=control Nodes=epyc.node1 Default=YES",
        "PartitionName=compute Nodes=epyc.node2",
    } <= set(epyc.conf)
    assert not {"accountingstoragetype", "defmempercpu"} & epyc.settings.keys()
    assert epyc.warnings == ""


KEYS = """name Nodes groups NodeName Name File Count Gres CPUs Sockets CoresPerSocket Port NodeAddr MaxTime
    NodeSet DownNodes SlurmctldHost ControlAddr Include AutoDetect cpu cpus sockets gpus file socket"""
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 5),
    st.floats(),
    st.sampled_from(["n1", "n[1-2]", "gpu", "DEFAULT", "ALL", "INFINITE"]),
    st.text('n1[]-,:=" #\n²', max_size=5),
)
entries = st.dictionaries(
    st.sampled_from([*KEYS.split(), 1]), scalars | st.lists(scalars, max_size=2), max_size=3
)
named = st.builds(
    lambda name, rest: {"name": name, **rest}, st.sampled_from(["n1", "n[1-2]", "gpu"]), entries
)
anything = scalars | entries | st.lists(scalars | entries | named, max_size=2)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.dictionaries(
        st.sampled_from(["config", "nodes", "partitions", "gres", "cgroup"]), anything, max_size=2
    ),
    st.just({}) | anything,
)
def test_any_input_gives_files_or_a_refusal(site, request_, facts):
    with suppress(Refused):
        assert site(facts={"n1": facts}, **request_).files["slurm.conf"].startswith(HEADER)
