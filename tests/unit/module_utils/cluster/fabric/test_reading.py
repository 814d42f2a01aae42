import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import reading
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused


def reader(site, **how):
    found = site.cluster.plan(**how).shared["fabric_reader"]
    return found and f"{found['host']} {found['device']}/{found['port']}"


def files(site, **how):
    return site.cluster.plan(**how).shared["files"]


def test_the_reader_is_a_host_with_an_infiniband_link(site):
    site.fit("ctl", link_layer="Ethernet")
    site.pull("n1")
    assert reader(site) == "n2 mlx5_0/1"


def test_a_reader_that_has_the_tools_is_preferred(site):
    del site.cluster.surveys["n1"]["packages"]["infiniband-diags"]
    assert reader(site) == "n2 mlx5_0/1"


def test_a_pulled_cable_never_moves_the_reading_to_another_subnet(site):
    for node in site.nodes:
        site.fit(node, "mlx5_1")
    site.fit("ctl", "mlx5_1")
    site.run()
    site.pull("n1")
    assert (reader(site), reader(site, limit=["n1"])) == ("n2 mlx5_0/1", None)


def test_a_node_with_another_model_of_adapter_reads_when_it_is_alone(site):
    site.ports("n1")[0]["device"] = "mlx4_0"
    site.run()
    assert (reader(site), reader(site, limit=["n1"])) == ("n2 mlx5_0/1", "n1 mlx4_0/1")


@pytest.mark.parametrize("name", ["mlx5_1", "mlx5_1/1"])
def test_rdma_fabric_port_chooses_the_subnet(site, name):
    site.fit("n3", "mlx5_1")
    site.cluster.settings["rdma_fabric_port"] = name
    assert reader(site) == "n3 mlx5_1/1"


@pytest.mark.parametrize("port", [{"state": "DOWN"}, {"link_layer": "Ethernet"}, {"port": 2}])
def test_an_rdma_fabric_port_that_cannot_read_is_refused(site, port):
    site.fit("n3", "mlx5_1", **port)
    site.cluster.settings["rdma_fabric_port"] = "mlx5_1/1"
    assert "no host has an InfiniBand link on mlx5_1/1. Use one of mlx5_0/1" in site.cluster.refusal()


def test_the_topology_comes_from_the_fabric(site):
    made = site.run().shared["files"]
    assert "SwitchName=leaf2 Nodes=n[3-4]" in made["topology.conf"]
    assert "TopologyPlugin=topology/tree" in made["slurm.conf"]


@pytest.mark.parametrize("how", [{}, {"limit": ["n1"]}, {"down": ["n3", "n4"]}])
def test_the_config_is_the_same_unread_under_limit_and_with_nodes_down(site, how):
    before = site.run().shared["files"]
    assert files(site, **how) == before
    site.read(without=how.get("down", ()))
    assert files(site, **how) == before


def test_a_topology_conf_of_the_sites_own_is_left_alone(site):
    site.cluster.surveys["ctl"]["controller"]["topology_by_hand"] = True
    site.read()
    made = site.cluster.plan()
    assert not [file for file in made.shared["slurmctld"]["files"] if "topology" in file["path"]]
    assert "TopologyPlugin" not in made.shared["files"]["slurm.conf"]


def test_an_admin_who_takes_the_file_over_is_told_to_name_the_plugin(site):
    site.run()
    controller = site.cluster.surveys["ctl"]["controller"]
    del controller["files"]["topology.conf"]
    controller["topology_by_hand"] = True
    assert any("set slurm_config.TopologyPlugin" in text for text in site.cluster.plan().warnings)


@pytest.mark.parametrize("plugin", ["topology/block", None])
def test_another_topology_plugin_gets_no_tree(site, plugin):
    site.cluster.settings["slurm_config"] = {"TopologyPlugin": plugin}
    made = site.run().shared["files"]
    assert "topology.conf" not in made
    assert "topology/tree" not in made["slurm.conf"]


def test_switching_it_off_removes_the_file_and_the_plugin(site):
    site.run()
    site.cluster.settings["rdma_topology"] = False
    made = files(site)
    assert "topology.conf" not in made
    assert "TopologyPlugin" not in made["slurm.conf"]


@pytest.mark.parametrize(
    "settings",
    [
        {"slurm_config": {"TopologyPlugin": "topology/tree"}, "rdma_topology": False},
        {"slurm_config": {"TopologyPlugin": "topology/tree", "MaxNodeCount": 50}},
        {"slurm_config": {"Include": "/etc/slurm/site.conf"}},
    ],
)
def test_our_file_stays_while_the_admins_plugin_may_need_it(site, settings):
    before = site.run().shared["files"]["topology.conf"]
    site.cluster.settings.update(settings)
    site.nodes.reverse()
    site.read()
    assert files(site)["topology.conf"] == before


def test_the_admins_tree_gets_a_file_though_the_fabric_cannot_be_read(site):
    site.cluster.settings["slurm_config"] = {"TopologyPlugin": "topology/tree"}
    assert "SwitchName=unplaced Nodes=n[1-4]" in files(site)["topology.conf"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        *((text, "is damaged") for text in ('{"format": 1, "cab', "[]", "{}", '{"format": 1}', "[" * 10**5)),
        ('{"format": 2}', "is from a newer Weft"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_memory_is_named_and_does_not_stop_slurm(site, text, fault):
    before = site.run().shared["files"]
    site.cluster.surveys["ctl"]["controller"]["fabric"] = text
    assert files(site) == before
    with pytest.raises(Refused, match=f"ctl: /var/lib/weft/fabric.json {fault}"):
        reading.memory(site.cluster.view())
