import pytest


def slurmd_name(cluster, host):
    return cluster.plan().hosts[host]["slurmd"]["node"]


@pytest.mark.parametrize("name", ["n1", "n1.example.org", "GPU01", "rack1.node2", "c001"])
def test_slurmd_is_told_the_name_that_slurm_conf_has(build, name):
    cluster = build([name])
    assert list(cluster.conf().nodes) == [name]
    assert f" -N {name} " in cluster.plan().hosts[name]["slurmd"]["files"][0]["content"]


@pytest.mark.parametrize("address", ["192.0.2.7", "2001:db8::7"])
def test_host_listed_by_address_takes_its_own_name_even_when_down(build, address):
    cluster = build([address, "n2"])
    cluster.surveys[address]["hostname"] = "n7.example.org"
    cluster.converge()
    assert slurmd_name(cluster, address) == "n7"
    assert cluster.conf(down=[address]).nodes["n7"]["nodeaddr"] == address


def test_full_name_in_the_inventory_meets_a_short_one_in_slurm_nodes(build):
    cluster = build(["n1.example.org"], slurm_nodes=[{"name": "n1", "Weight": 5}])
    assert list(cluster.conf().nodes) == ["n1"]
    assert cluster.conf().nodes["n1"]["nodeaddr"] == "n1.example.org"


def test_node_is_matched_by_its_address(build):
    cluster = build(["box"], slurm_nodes=[{"name": "c[1-2]", "NodeAddr": "192.0.2.[1-2]"}])
    cluster.own["box"] = {"ansible_host": "192.0.2.2"}
    assert slurmd_name(cluster, "box") == "c2"


def test_name_and_address_can_be_given_per_host(cluster):
    cluster.own["n1"] = {"slurm_node_name": "big", "slurm_address": "n1-ib"}
    assert cluster.conf().nodes["big"]["nodeaddr"] == "n1-ib"


@pytest.mark.parametrize(
    ("listed", "hostname", "entry"),
    [
        ("ctl", "ctl", "ctl"),
        ("ctl", "ctl.example.org", "ctl"),
        ("ctl.example.org", "ctl", "ctl(ctl.example.org)"),
        ("192.0.2.1", "head.example.org", "head(192.0.2.1)"),
        ("CTL", "ctl", "ctl(CTL)"),
        ("alias", "Head", "Head(alias)"),
    ],
)
def test_controller_is_named_as_it_names_itself(build, listed, hostname, entry):
    cluster = build(controllers=[listed])
    cluster.surveys[listed]["hostname"] = hostname
    assert f"\nSlurmctldHost={entry}\n" in cluster.plan().shared["files"]["slurm.conf"]


def test_two_node_site_with_dotted_names(build):
    names = ["epyc.node1", "epyc.node2"]
    cluster = build(
        names,
        names[:1],
        slurm_accounting=False,
        slurm_config={"ClusterName": "epyc", "SlurmUser": "slurm1", "SlurmdParameters": "config_overrides"},
        slurm_nodes=[
            {
                "name": name,
                "NodeAddr": f"192.0.2.{i}",
                "Sockets": 2,
                "CoresPerSocket": 64,
                "ThreadsPerCore": 2,
            }
            for i, name in enumerate(names, 1)
        ],
    )
    assert cluster.conf().controllers == [("epyc.node1", "192.0.2.1")]
    assert [slurmd_name(cluster, name) for name in names] == names
    assert cluster.conf().nodes["epyc.node2"]["cpus"] == "256"


def test_hosts_block_gives_every_name_of_a_host(build):
    cluster = build(["n1.example.org"], etc_hosts_manage=True)
    cluster.surveys["n1.example.org"]["hostname"] = "n1"
    assert cluster.plan().shared["hosts_block"] == "10.0.0.1 ctl\n10.0.0.2 n1 n1.example.org"


@pytest.mark.parametrize(
    ("hosts", "lines"),
    [
        (["n1.example.org"], ["n1.example.org n1"]),
        (["epyc.node1", "epyc.node2"], ["epyc.node1 epyc", "epyc.node2"]),
        (["CTL.example.org"], ["CTL.example.org"]),
    ],
)
def test_hosts_block_gives_a_short_host_name_to_one_host(build, hosts, lines):
    block = build(hosts, etc_hosts_manage=True).plan().shared["hosts_block"]
    assert {line.split(" ", 1)[1] for line in block.splitlines()} == {"ctl", *lines}


@pytest.mark.parametrize(("listed", "declared"), [("N1", "n1"), ("N1.Example.org", "n1"), ("n1", "N1")])
def test_slurm_nodes_meets_its_host_in_any_letter_case(build, listed, declared):
    nodes = build([listed], slurm_nodes=[{"name": declared, "Weight": 5}]).conf().nodes
    assert {name: (node["weight"], node["sockets"]) for name, node in nodes.items()} == {declared: ("5", "2")}


def test_entry_of_slurm_nodes_that_has_a_domain_unlike_its_host_is_named(build):
    warnings = build(slurm_nodes=[{"name": "n1.example.org", "CPUs": 4}]).plan().warnings
    assert "no host is n1.example.org, which Slurm gets beside n1" in " ".join(warnings)


@pytest.mark.parametrize(("old", "new"), [("n1", "N1"), ("n1", "n1.example.org"), ("n1.example.org", "n1")])
def test_running_node_is_not_replaced_by_another_spelling_unless_asked(build, old, new):
    cluster = build([old, "n2"])
    cluster.converge()
    cluster.surveys[new] = cluster.surveys.pop(old)
    cluster.groups["slurm_compute"] = [new, "n2"]
    assert f"{new}: Slurm has {old}," in cluster.refusal()
    cluster.own[new] = {"slurm_node_name": old}
    assert set(cluster.conf().nodes) == {old, "n2"}
    cluster.own, cluster.settings["members_remove"] = {}, old
    assert set(cluster.conf().nodes) == {new, "n2"}


def test_dotted_names_that_share_their_first_part_are_different_nodes(build):
    cluster = build(["epyc.node1", "epyc.node2"])
    cluster.converge()
    cluster.groups["slurm_compute"].remove("epyc.node2")
    cluster.add("epyc.node3", "slurm_compute")
    assert set(cluster.conf().nodes) == {"epyc.node1", "epyc.node3"}
