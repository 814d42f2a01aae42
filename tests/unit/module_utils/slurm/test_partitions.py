import pytest

BASE = {
    "nodes": [{"name": "n[1-4]", "RealMemory": 1000}],
    "groups": {"gpu": ["n4", "n3"], "front": ["login", "n1"]},
}


def test_without_partitions_there_is_batch_and_one_for_each_group(site):
    assert site(partitions=[], partition_groups=["gpu"], **BASE).lines("PartitionName") == [
        {"PartitionName": "batch", "Nodes": "n[1-4]", "Default": "YES"},
        {"PartitionName": "gpu", "Nodes": "n[3-4]"},
    ]


@pytest.mark.parametrize(
    ("entry", "nodes"),
    [
        ({"nodes": "n[1-2]"}, "n[1-2]"),
        ({"Nodes": ["n4", "n[1,3]"]}, "n[1,3-4]"),
        ({"Nodes": "all"}, "ALL"),
        ({"Nodes": "fast,n1"}, "fast,n1"),
        ({"groups": ["front"]}, "n1"),
        ({"Groups": "gpu", "Nodes": "n1"}, "n[1,3-4]"),
        ({}, "n[3-4]"),
    ],
)
def test_nodes_come_from_lists_sets_and_groups(site, entry, nodes):
    cluster = site(partitions=[{"name": "gpu", **entry}], config={"NodeSet": "fast Feature=x"}, **BASE)
    assert cluster.lines("PartitionName")[0]["Nodes"] == nodes


def test_partition_may_be_empty_with_a_warning(site):
    cluster = site(partitions=[{"name": "later"}], **BASE)
    assert 'PartitionName=later Nodes="" Default=YES' in cluster.conf
    assert "partition later has no nodes" in cluster.warnings


@pytest.mark.parametrize(
    ("marks", "default"), [(({}, {}), "a"), (({}, {"default": "true"}), "b"), (({"Default": False}, {}), "b")]
)
def test_exactly_one_partition_is_the_default(site, marks, default):
    lines = site(partitions=[{"name": name, **mark} for name, mark in zip("ab", marks)]).lines(
        "PartitionName"
    )
    assert [line["PartitionName"] for line in lines if line.get("Default") == "YES"] == [default]


def test_default_entry_applies_to_later_partitions(site):
    cluster = site(
        partitions=[
            {"name": "early", "Nodes": "n1"},
            {"name": "DEFAULT", "Nodes": "n2", "MaxTime": "1-0", "DefMemPerCPU": 5},
            {"name": "late", "DefMemPerNode": 7, "PreemptMode": False},
        ],
        **BASE,
    )
    assert cluster.rendered.partitions == ["early", "late"]
    assert cluster.conf[-3:-1] == [
        "PartitionName=early Nodes=n1 Default=YES",
        "PartitionName=late Nodes=n2 DefMemPerNode=7 MaxTime=1-0 PreemptMode=OFF",
    ]


def test_down_nodes_take_text_or_a_dictionary(site):
    down = ['n1 state=DOWN Reason="fan = dead"', {"name": "n[2-3]", "Reason": "no rack"}]
    assert site(config={"DownNodes": down}, **BASE).lines("DownNodes") == [
        {"DownNodes": "n1", "Reason": "fan = dead", "State": "DOWN"},
        {"DownNodes": "n[2-3]", "Reason": "no rack"},
    ]


@pytest.mark.parametrize(
    ("partitions", "message"),
    [
        ([{"name": "a", "Nodes": "n[3-6]"}], "slurm_partitions[0].Nodes: unknown node n[5-6]."),
        ([{"name": "a", "groups": ["gpus"]}], "groups: there is no group 'gpus'. Did you mean gpu?"),
        ([{"name": "a"}, {"name": "a"}], "slurm_partitions[1].name: slurm_partitions[0] is also a."),
        ([{"name": "a", "Default": True}, {"name": "b", "Default": "YES"}], "[1].Default: a is already"),
        ([{"name": "a,b"}], "slurm_partitions[0].name: Slurm cannot take"),
        ("batch", "slurm_partitions: expected a list"),
    ],
)
def test_bad_partition_is_refused(refusal, partitions, message):
    assert message in refusal(partitions=partitions, **BASE)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"NodeSet": "n1 Nodes=n2"}, "already called n1"),
        ({"NodeSet": "s Node=n2"}, "Did you mean Nodes?"),
        ({"DownNodes": "n1 Reason=two words"}, "Key=Value pairs"),
        ({"DownNodes": "n9"}, "unknown node n9"),
    ],
)
def test_bad_node_set_or_down_nodes_is_refused(refusal, config, cause):
    assert cause in refusal(config=config, **BASE)
