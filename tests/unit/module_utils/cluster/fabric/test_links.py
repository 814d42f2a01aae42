import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import links
from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric.context import Context
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused

EDR = {"rate_gbps": 100, "width": "4X", "link_layer": "InfiniBand"}
DOWN = {"state": "DOWN", "rate_gbps": 10}
NARROW = {"width": "1X", "rate_gbps": 25}
SLOW = {"rate_gbps": 40}


def ib(device="mlx5_0", **changes):
    return {"device": device, "port": 1, "state": "ACTIVE", "model": "MT4119", **EDR, **changes}


def eth(device="irdma0", **changes):
    usual = {"link_layer": "Ethernet", "model": "X722", "rate_gbps": 10, "mtu": 1500, "netdev": "eno1"}
    return ib(device, **{**usual, **changes})


def cluster(*hosts, gpus=(), **more):
    ports = {f"n{number}": own for number, own in enumerate(hosts, 1)}
    return Context(
        settings={},
        ports=ports,
        surveys={host: {"node": {"rdma": own}} for host, own in ports.items()},
        hardware={host: {"cpu": {"cpus": 64}, "gpus": [{}] * (host in gpus)} for host in ports},
        **more,
    )


def warned(context):
    return [f"{host} {text}" for host, text in links.warnings(context)]


@pytest.mark.parametrize("peers", [1, 3])
@pytest.mark.parametrize(
    ("fault", "text"),
    [(NARROW, "runs at 1X, expected 4X"), (SLOW, "runs at 40 Gb/s, expected 100"), (DOWN, "is DOWN")],
)
def test_a_degraded_link_is_reported_and_changes_no_plan(peers, fault, text):
    degraded = cluster([ib(**fault)], *[[ib()]] * peers)
    assert links.wanted(degraded) == links.wanted(cluster(*[[ib()]] * (peers + 1)))
    assert links.wanted(degraded)["n1"] == {"expect": {}, "expect_ports": {"mlx5_0/1": EDR}, "unused": []}
    (warning,) = warned(degraded)
    assert warning.startswith(f"n1 mlx5_0/1: {text}")


def test_one_lane_is_no_norm_even_for_most():
    assert [text[:2] for text in warned(cluster([ib(**NARROW)], [ib(**NARROW)], [ib()]))] == ["n1", "n2"]


HEALTHY = {
    "uncabled second port": [[ib(), ib("mlx5_1", **DOWN)]] * 2 + [[ib(), ib("mlx5_1")]],
    "cable in the other socket": [[ib(), ib("mlx5_1", **DOWN)]] * 2 + [[ib(**DOWN), ib("mlx5_1")]],
    "on-board ports with no cable": [[eth(**DOWN)]] * 3,
    "a lone host's second port": [[ib(), ib("mlx5_1", **DOWN)]],
    "management beside InfiniBand": [[ib(), eth()]] * 3 + [[ib(), eth(**DOWN)], [ib(), eth(rate_gbps=1)]],
    "management beside RoCE": [
        [eth("mlx5_0", model="CX6", rate_gbps=100), eth(rate_gbps=rate)] for rate in (10, 10, 1)
    ],
    "one uplink": [[eth(), eth("irdma1")], [eth(), eth("irdma1", **DOWN)]],
    "older adapters": [[ib()]] * 3 + [[ib(model="MT4099", rate_gbps=56)]],
    "IPoIB in either mode": [[ib(mtu=65520)]] * 2 + [[ib(mtu=2044)]],
    "every slot is narrow": [[ib(pcie_width=8, pcie_max_width=16)]] * 2,
    "one slot is older": [[ib(pcie_gts=gts, pcie_max_gts=gts)] for gts in (16, 16, 8)],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_cluster_has_no_fault(name):
    assert warned(cluster(*HEALTHY[name])) == []


def test_nodes_of_another_build_have_their_own_norm():
    fast = [ib(rate_gbps=200), ib("mlx5_1", rate_gbps=200)]
    plain = [ib(), ib("mlx5_1", **DOWN)]
    assert warned(cluster(fast, fast, fast, plain, plain, gpus=("n1", "n2", "n3"))) == []


def test_one_cabled_ethernet_port_binds_only_a_like_node():
    assert "is DOWN" in warned(cluster([eth()], [eth(**DOWN)]))[0]
    assert warned(cluster([eth()], [eth(**DOWN)], gpus=("n1",))) == []


def test_a_node_of_its_own_build_is_held_to_the_same_adapter_elsewhere():
    (warning,) = warned(cluster([ib("ibp65s0", **SLOW)], [ib()], [ib()], gpus=("n1",)))
    assert warning.startswith("n1 ibp65s0/1: runs at 40 Gb/s")


def test_an_older_rack_is_mentioned_but_not_at_fault():
    context = cluster(*[[ib(rate_gbps=56)]] * 4, *[[ib()]] * 8)
    assert links.wanted(context)["n1"]["expect_ports"]["mlx5_0/1"]["rate_gbps"] == 56
    assert ["taken as meant" in text for text in warned(context)] == [True] * 4


@pytest.mark.parametrize(
    ("usual", "odd", "text"),
    [
        (eth(mtu=9000), eth(), "eno1 has MTU 1500, expected 9000"),
        (ib(), ib(link_layer="Ethernet"), "is Ethernet, expected InfiniBand"),
        (ib(pcie_width=8, pcie_max_width=16), ib(pcie_width=4, pcie_max_width=16), "x4, expected x8"),
    ],
)
def test_the_odd_one_out_is_named(usual, odd, text):
    (warning,) = warned(cluster([odd], [usual], [usual]))
    assert warning.startswith("n1 ")
    assert text in warning


def test_what_is_declared_wins():
    own = {
        "n1": {"rdma_expect": {"rate_gbps": "100"}},
        "n2": {"rdma_unused_ports": ["mlx5_0"]},
        "n3": {"rdma_expect": {"ports": {"irdma0": {"mtu": 9000}, "mlx5_9": None}}},
    }
    hdr = ib(rate_gbps=200)
    context = cluster([ib(width="2X")], [ib(**DOWN)], [hdr, eth()], [hdr], own=own)
    assert [text.split(". ")[0] for text in warned(context)] == [
        "n3 irdma0/1: eno1 has MTU 1500, expected 9000",
        "n3 mlx5_9/1: is missing",
    ]


def test_a_dead_fabric_is_at_fault_only_if_declared():
    ports = [eth(), ib(**DOWN)]
    assert "is not checked" in warned(cluster(ports))[0]
    (warning,) = warned(cluster(ports, own={"n1": {"rdma_expect": {"link_layer": "ib"}}}))
    assert warning.startswith("n1 mlx5_0/1: is DOWN")


def test_a_cold_fabric_is_no_news_if_weft_will_start_its_manager():
    cold = [ib(state="INIT", lid=0)]
    assert warned(cluster(cold, managers=["n1"])) == []
    assert "no subnet manager" in warned(cluster(cold))[0]


def test_a_lacking_adapter_and_a_misspelt_one_are_mentioned():
    both = [ib(), ib("mlx5_1")]
    lacking, misspelt = warned(cluster([ib()], both, both, own={"n2": {"rdma_unused_ports": ["mlx_1"]}}))
    assert lacking.startswith("n1 mlx5_1/1: most like nodes have it")
    assert misspelt.startswith("n2 rdma_unused_ports: no host has mlx_1")


def test_a_group_s_mistakes_are_refused_once_each():
    bad = {"rdma_expect": {"width": "3x"}, "rdma_unused_ports": ["mlx5_0/0"]}
    with pytest.raises(Refused) as refusal:
        links.wanted(cluster([ib()], [ib()], own={"n1": bad, "n2": bad}))
    width, unused = refusal.value.problems
    assert width.startswith("n1 and 1 more: rdma_expect.width: '3x'")
    assert "Ports count from 1" in unused
