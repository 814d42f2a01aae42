import json

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import known

FAULTS = {
    "pulled": {"state": "DOWN", "rate_gbps": 10.0},
    "slow": {"rate_gbps": 40.0},
    "narrow": {"width": "2X"},
    "fewer PCIe lanes": {"pcie_width": 8},
    "slower PCIe": {"pcie_gts": 8.0},
    "reset to Ethernet": {"link_layer": "Ethernet", "state": "DOWN", "guid": None},
}


def record(cluster, **how):
    return cluster.plan(**how).shared["accepted"]["content"]


def on_record(cluster, host):
    return json.loads(record(cluster))["ports"].get(host, [])


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_on_every_node_does_not_become_the_norm(site, fault):
    before = site.run().shared["accepted"]["content"]
    for node in site.nodes:
        site.ports(node)[0].update(fault)
    made = site.cluster.plan()
    assert (made.shared["accepted"]["content"], made.stages["health"]) == (before, [])


def test_a_lost_adapter_stays_on_record_until_the_loss_is_accepted(site):
    site.run()
    site.ports("n1").clear()
    assert any(text.startswith("n1: mlx5_0/1: is missing") for text in site.cluster.plan().warnings)
    site.cluster.own["n1"] = {"slurm_accept_hardware": True}
    assert on_record(site.cluster, "n1") == []


def test_a_loss_is_seen_though_the_next_adapter_takes_the_name(site):
    site.fit("n1", "mlx5_1")
    before = site.run().shared["accepted"]["content"]
    del site.ports("n1")[0]
    site.ports("n1")[0]["device"] = "mlx5_0"
    assert record(site.cluster) == before


def test_a_new_on_board_port_does_not_stand_in_for_a_lost_adapter(site):
    site.run()
    site.ports("n1").clear()
    site.fit("n1", "irdma0", link_layer="Ethernet", model="E810")
    assert [port["device"] for port in on_record(site.cluster, "n1")] == ["irdma0", "mlx5_0"]


@pytest.mark.parametrize(
    "change",
    [
        {"device": "ibp59s0"},
        {"guid": "0x00000000000000ff"},
        {"device": "mlx4_0", "guid": "0x00000000000000ff", "model": "MT4099", "rate_gbps": 56.0},
        {"rate_gbps": 200.0},
        {"pcie_width": 8, "pcie_max_width": 8},
    ],
)
def test_a_renamed_replaced_faster_or_moved_adapter_is_taken(site, change):
    site.run()
    site.ports("n1")[0].update(change)
    (port,) = on_record(site.cluster, "n1")
    assert port.items() >= change.items()


def test_a_new_adapter_on_the_old_bad_cable_is_held_to_the_old_rate(site):
    site.run()
    site.ports("n1")[0].update(guid="0x00000000000000ff", rate_gbps=25.0, width="1X")
    (port,) = on_record(site.cluster, "n1")
    assert (port["guid"], port["rate_gbps"], port["width"]) == ("0x00000000000000ff", 100, "4X")


def test_a_roce_port_that_comes_and_goes_changes_no_file(site):
    for node in site.nodes:
        site.ports(node)[0].update(link_layer="Ethernet", netdev="eth2", mtu=9000)
    before = site.run().shared["accepted"]["content"]
    (up,) = site.ports("n1")
    for ports in ([{**up, "state": "DOWN", "guid": None, "netdev": None, "mtu": None}], [], [up]):
        site.ports("n1")[:] = ports
        made = site.cluster.plan()
        assert (made.shared["accepted"]["content"], made.stages["health"]) == (before, [])


def test_the_record_is_the_same_cold_and_warm(site):
    site.fit("n1", "mlx5_1", state="DOWN", rate_gbps=10.0)
    warm = record(site.cluster)
    site.ports("n1")[1].update(rate_gbps=2.5, width="1X")
    for node in site.nodes:
        site.ports(node)[0].update(state="INIT", lid=0, sm_lid=0, netdev=None, mtu=None)
    assert record(site.cluster) == warm


@pytest.mark.parametrize("how", [{"limit": ["n1"]}, {"limit": ["ctl"]}, {"down": ["n3"]}])
def test_the_record_is_the_same_under_limit_and_with_a_node_down(site, how):
    before = site.run().shared["accepted"]["content"]
    assert record(site.cluster, **how) == before


def test_a_port_that_cannot_be_seen_counts_as_down_and_keeps_its_guid(site):
    site.run()
    (port,) = known.as_now(known.context(site.cluster.view(down=["n2"]))).ports["n2"]
    assert (port["state"], port["guid"]) == ("DOWN", site.ports("n2")[0]["guid"])


@pytest.mark.parametrize("damage", [{"rate_gbps": "fast"}, {"port": None}, {"device": 5}, {"width": "wide"}])
def test_a_damaged_port_on_record_is_refused(site, damage):
    stored = json.loads(site.run().shared["accepted"]["content"])
    stored["ports"]["n2"][0].update(damage)
    site.cluster.surveys["ctl"]["controller"]["accepted"] = json.dumps(stored)
    assert "ctl: /var/lib/weft/nodes.json is damaged at the ports of n2" in site.cluster.refusal()
