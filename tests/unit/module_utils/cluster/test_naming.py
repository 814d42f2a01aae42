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
