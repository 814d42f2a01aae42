from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._rdma.ports import Port, read


def ports(root, files):
    for name, text in files.items():
        path = root / "sys/class/infiniband" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return read(Tree(root))


def test_an_infiniband_port_is_read_in_full(tmp_path):
    files = {
        "mlx4_0/ports/2/link_layer": "InfiniBand",
        "mlx4_0/ports/2/state": "4: ACTIVE",
        "mlx4_0/ports/2/phys_state": "5: LinkUp",
        "mlx4_0/ports/2/rate": "56 Gb/sec (4X FDR)",
        "mlx4_0/ports/2/lid": "0x1a",
        "mlx4_0/ports/2/gids/0": "fe80:0000:0000:0000:0002:c903:0000:0012",
        "mlx4_0/device/numa_node": "1",
        "mlx4_0/device/net/a.8001/dev_port": "1",
        "mlx4_0/device/net/a.8001/parent": "ib1",
        "mlx4_0/device/net/ib0/dev_port": "0",
        "mlx4_0/device/net/ib1/dev_port": "1",
    }
    assert ports(tmp_path, files) == [
        Port("mlx4_0", 2, "InfiniBand", "ACTIVE", "LinkUp", 56, "4X", "0x0002c90300000012", 26, "ib1", 1)
    ]


def test_soft_roce_has_a_parent_and_no_device(tmp_path):
    files = {"rxe0/parent": "eth1", "rxe0/ports/1/rate": "2.5 Gb/sec (1X)", "rxe0/ports/1/lid": "0x0"}
    (port,) = ports(tmp_path, files)
    assert (port.netdev, port.rate_gbps, port.width, port.lid, port.numa_node) == ("eth1", 2.5, "1X", 0, None)


def test_an_odd_port_is_unknown_and_hides_no_other(tmp_path):
    files = {
        "mlx5_10/ports/1/state": "2: INIT",
        "mlx5_2/ports/1/rate": "invalid",
        "mlx5_2/ports/1/lid": "N/A",
        "mlx5_2/ports/1/gids/0": ":".join(["0000"] * 8),
        "mlx5_2/device/numa_node": "-1",
        "mlx5_3/fw_ver": "1",
    }
    odd, cold = ports(tmp_path, files)
    assert odd == Port("mlx5_2", 1, *[None] * 9)
    assert (cold.device, cold.state) == ("mlx5_10", "INIT")
