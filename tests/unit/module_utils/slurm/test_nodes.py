import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hardware import usable_memory
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)
LAYOUT = ("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore")
OVERRIDES = {"SlurmdParameters": "config_overrides"}


def test_like_nodes_share_a_line_despite_a_few_mebibytes(site, machine):
    facts = {"n1": machine(memory=128616), "n2": machine(memory=128600), "n10": machine(), "s": machine(1)}
    assert [line["NodeName"] for line in site(facts=facts).lines("NodeName")] == ["n[1-2,10]", "s"]


@quick
@given(st.integers(256, 2**25))
def test_a_few_percent_of_memory_stay_with_the_system(measured):
    assert 0.94 * measured < usable_memory(measured) <= 0.98 * measured


def test_folding_keeps_padding_and_addresses_in_step(site, machine):
    addresses = {"c001": "10.0.0.9", "c002": "10.0.0.3", "c09": "fd00::1", "c10": "10.0.0.4", "c3": "c3-ib"}
    (line,) = site(
        facts=dict.fromkeys(addresses, machine()),
        node_defaults={name: {"NodeAddr": address} for name, address in addresses.items()},
    ).lines("NodeName")
    assert dict(zip(expand(line["NodeName"]), expand(line["NodeAddr"]))) == addresses


@pytest.mark.parametrize(
    ("entry", "layout"),
    [
        ({}, (32, 2, 8, 2)),
        ({"CPUs": 16}, (16, 2, 8, 2)),
        ({"procs": "8"}, (8, 2, 2, 2)),
        ({"CPUs": 7}, (7, 1, 7, 1)),
        ({"ThreadsPerCore": 1}, (16, 2, 8, 1)),
        ({"CoresPerSocket": 4}, (16, 2, 4, 2)),
        ({"Sockets": 1}, (16, 1, 8, 2)),
        ({"Sockets": 4}, (32, 4, 4, 2)),
        ({"CPUs": 12, "CoresPerSocket": 2}, (12, 3, 2, 2)),
    ],
)
def test_given_figures_stay_and_the_others_follow(site, machine, entry, layout):
    node = site(facts={"n1": machine()}, nodes=[{"name": "n1", **entry}]).node("n1")
    assert tuple(int(node[key]) for key in LAYOUT) == layout


@quick
@given(st.dictionaries(st.sampled_from(LAYOUT), st.integers(1, 12), min_size=1))
def test_line_is_never_one_that_slurm_would_correct(site, machine, entry):
    try:
        node = site(facts={"n1": machine()}, nodes=[{"name": "n1", **entry}], config=OVERRIDES).node("n1")
    except Refused as error:
        assert "does not fit" in str(error)
        assert len(entry) > 1
    else:
        cpus, sockets, cores, threads = (int(node[key]) for key in LAYOUT)
        assert cpus in (sockets, sockets * cores, sockets * cores * threads)
        assert {key: int(node[key]) for key in entry} == entry


def test_sockets_are_not_given_twice_beside_boards(site, machine):
    node = site(facts={"n1": machine()}, nodes=[{"name": "n1", "Boards": 2, "SocketsPerBoard": 1}]).node("n1")
    assert (node["CPUs"], node["SocketsPerBoard"], node.get("Sockets")) == ("32", "1", None)


def test_node_without_facts_is_written_as_given(site):
    declared = site(nodes=[{"name": "x[1-2]", "CPUs": 8}, {"name": "y", "CPUs": 8, "Sockets": 2}])
    assert declared.node("x2") == {"CPUs": "8"}
    assert declared.node("y")["CoresPerSocket"] == "4"
    assert "x[1-2],y: no RealMemory" in declared.warnings


@pytest.mark.parametrize("entry", [{"RealMemory": 128617}, {"CPUs": 64}, {"CoresPerSocket": 9}])
def test_more_than_was_measured_needs_config_overrides(site, refusal, machine, entry):
    request = {
        "facts": {"n1": machine(), "n2": machine(), "n3": machine(cores=64, memory=999999)},
        "nodes": [{"name": "n[1-3]", **entry}],
    }
    assert refusal(**request).startswith("n[1-2]: ")
    assert site(config=OVERRIDES, **request).rendered.nodes == ["n1", "n2", "n3"]


def test_uneven_cpus_get_a_layout_that_registers_and_a_warning(site, machine):
    hybrid = site(facts={"n1": machine(1, 14, 2, cpus=20, uneven=True)})
    assert [hybrid.node("n1")[key] for key in LAYOUT] == ["14", "1", "14", "1"]
    assert "n1: its CPUs are uneven" in hybrid.warnings


def test_uneven_node_may_be_given_cpus_that_the_facts_skip(site, machine):
    hybrid = site(facts={"n1": machine(1, 6, 2, uneven=True)}, nodes=[{"name": "n1", "CPUs": 20}])
    assert hybrid.node("n1")["CPUs"] == "20"
    assert "12 were measured" in hybrid.warnings


def test_entries_add_up_and_default_works_as_in_slurm(site, machine):
    cluster = site(
        facts={"other": machine()},
        node_defaults={"b1": {"NodeAddr": "site"}},
        nodes=[
            {"name": "a", "CPUs": 1},
            {"name": "DEFAULT", "Weight": 5, "Feature": "old"},
            {"name": "default", "CPUs": 4},
            {"NodeName": "b[1-2]", "Features": ["x", "y"], "NodeAddr": "10.0.0.[1-2]"},
            {"name": "b2", "Weight": None, "CPUs": 2},
        ],
    )
    assert cluster.node("a") == {"CPUs": "1"}
    assert cluster.node("b1") == {"NodeAddr": "10.0.0.1", "CPUs": "4", "Features": "x,y", "Weight": "5"}
    assert cluster.node("b2") == {"NodeAddr": "10.0.0.2", "CPUs": "2", "Features": "x,y"}
    assert cluster.node("other")["Weight"] == "5"


def test_nodes_on_one_host_get_a_port_each(site):
    cluster = site(nodes=[{"name": "v[1-2]", "NodeHostname": "box", "Port": "7001-7002"}])
    assert cluster.node("v2") == {"NodeHostname": "box", "Port": "7002"}


def test_unseen_node_is_left_out_everywhere_with_one_warning(site, machine):
    cluster = site(
        facts={"n1": machine()},
        unseen=["n2", "n3", "n4"],
        config={"NodeSet": "set Nodes=n[1-3]", "DownNodes": "n2 State=DOWN"},
        nodes=[{"name": "n2", "Weight": 1}, {"name": "n4", "Sockets": 2, "RealMemory": 9}],
        partitions=[{"name": "a", "Nodes": "n[1-4]"}],
        gres=[{"NodeName": "n[1-2]", "Name": "gpu", "File": "/dev/nvidia0"}],
    )
    assert cluster.rendered.nodes == ["n1", "n4"]
    assert cluster.lines("PartitionName")[0]["Nodes"] == "n[1,4]"
    assert cluster.lines("NodeSet") == [{"NodeSet": "set", "Nodes": "n1"}]
    assert cluster.lines("DownNodes") == []
    assert cluster.lines("NodeName", "gres.conf")[0]["NodeName"] == "n1"
    (warning,) = cluster.rendered.warnings
    assert warning.startswith("n[2-3]: left out")


@pytest.mark.parametrize(
    ("request_", "start"),
    [
        ({"nodes": {"name": "n1"}}, "slurm_nodes: expected a list"),
        ({"nodes": ["n1"]}, "slurm_nodes[0]: expected a dictionary"),
        ({"nodes": [{"CPUs": 1}]}, "slurm_nodes[0]: this entry has no name"),
        ({"nodes": [{"name": ","}]}, "slurm_nodes[0].name: names no node"),
        ({"nodes": [{"name": False}]}, "slurm_nodes[0].name: YAML read"),
        ({"nodes": [{"name": "all"}]}, "slurm_nodes[0].name: Slurm cannot take"),
        ({"nodes": [{"name": "a=b"}]}, "slurm_nodes[0].name: Slurm cannot take"),
        ({"nodes": [{"name": "n[1-"}]}, "slurm_nodes[0].name: Host list"),
        ({"nodes": [{"name": "n[1-9999999]"}]}, "slurm_nodes[0].name: Host list"),
        ({"nodes": [{"name": "n[1-3]", "NodeAddr": "a[1-2]"}]}, "slurm_nodes[0].NodeAddr: lists 2 for 3"),
        ({"nodes": [{"name": "DEFAULT", "NodeAddr": "a"}]}, "slurm_nodes[0].NodeAddr: DEFAULT"),
        ({"nodes": [{"name": "n1", "Sockets": 0}]}, "n1: Sockets must be"),
        ({"nodes": [{"name": "n[1-2]", "CPUs": 1}, {"name": "n2", "NodeHostname": "n1"}]}, "n2: shares"),
        ({"facts": {"a b": {}}}, "slurm_compute: Slurm cannot take"),
        ({"facts": {"n1": {"memory_mib": "lots"}}}, "n1: in its facts, memory_mib"),
    ],
)
def test_bad_node_is_refused_by_place(refusal, request_, start):
    assert refusal(**request_).startswith(start)
