import json
import os
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host import commands
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._rdma import (
    ipoib,
    ipoib_files,
    stack,
    stack_gap,
    sysctl,
)
from ansible_collections.weft.hpc.plugins.module_utils._rdma.stack_apply import Stack

# Stands in for ip while the boot script runs: it notes each call, and knows the interfaces.
IP = """#!/bin/sh
echo "$*" >>"$ROOT/ip.log"
case "$*" in
"link show dev "*) test -d "$ROOT/sys/class/net/$4" ;;
*" mtu 3000") echo "Invalid argument" >&2; exit 2 ;;
esac
"""


class Host:
    """A kernel with one two-port adapter, whose driver is not loaded yet."""

    def __init__(self, root):
        self.root, self.tree = root, Tree(root)
        self.links, self.calls, self.broken, self.missing = {}, [], set(), set()
        self.most_mtu = 4092
        self.card("0000:3b:00.0", 0x020700, 0x15B3, 0x101B)
        self.put("proc/self/status", "CapEff:\t000001ffffffffff")
        for name in sysctl.BUFFERS:
            self.put(sysctl.path(name), "4096\t16384\t4194304" if "tcp" in name else "212992")
        self.put("bin/ip", IP).chmod(0o755)

    def put(self, path, text=""):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
        return file

    def text(self, path):
        return self.tree.text(path.lstrip("/"))

    def card(self, slot, kind, vendor, device):
        for name, number in (("class", kind), ("vendor", vendor), ("device", device)):
            self.put(f"sys/bus/pci/devices/{slot}/{name}", hex(number))

    def interface(self, name, **attributes):
        self.links[name] = {"mtu": 2044, "flags": [], "addresses": []}
        for key, value in {"type": 32, **attributes}.items():
            self.put(f"sys/class/net/{name}/{key}", value)

    def cable(self, port, state):
        self.put(f"sys/class/infiniband/hca0/ports/{port}/phys_state", state)

    def modprobe(self, name):
        if name in self.broken:
            return Result(1, err="Key was rejected by service")
        self.put(f"sys/module/{name}/refcnt")
        for port in (1, 2):
            if name == "mlx5_ib":
                self.put("sys/bus/pci/devices/0000:3b:00.0/infiniband/hca0")
                self.put(f"sys/class/infiniband/hca0/ports/{port}/link_layer", "InfiniBand")
                self.cable(port, "5: LinkUp" if port == 2 else "2: Polling")
            if name == "ib_ipoib":
                self.put(f"sys/class/infiniband/hca0/device/net/ib{port - 1}/dev_port", port - 1)
                self.interface(f"ib{port - 1}")
        return Result(0)

    def ip(self, *words):
        if words[:2] == ("link", "add"):
            self.interface(words[5], parent=words[3], pkey=words[9])
        elif words[:2] == ("link", "set") and words[4] == "up":
            self.links[words[3]]["flags"] = ["UP"]
        elif words[:2] == ("link", "set") and words[5] != "3000":
            self.links[words[3]]["mtu"] = min(int(words[5]), self.most_mtu)
        elif words[0] == "address":
            others = [each for each in self.links[words[4]]["addresses"] if each != words[2]]
            self.links[words[4]]["addresses"] = others + ([words[2]] if words[1] == "replace" else [])

    def shown(self, name):
        pairs = (address.split("/") for address in self.links[name]["addresses"])
        info = [{"local": ip, "prefixlen": int(length), "scope": "global"} for ip, length in pairs]
        return {"ifname": name, **self.links[name], "addr_info": info}

    def __call__(self, argv, **_):
        self.calls.append(" ".join(argv))
        enabled = self.root / ipoib_files.ENABLED.lstrip("/")
        if "--show-depends" in argv:
            return Result(1) if argv[-1] in self.missing else Result(0, f"insmod /lib/{argv[-1]}.ko.xz \n")
        if argv[0] == "modprobe":
            return self.modprobe(argv[-1])
        if "-json" in argv:
            return Result(0, json.dumps([self.shown(name) for name in self.links]))
        if argv[0] == "sh":
            log = self.put("ip.log")
            env = {"ROOT": str(self.root), "PATH": f"{self.root}/bin:{os.environ['PATH']}"}
            result = commands.run(argv, env=env)
            for line in log.read_text().strip().splitlines():
                self.ip(*line.split())
            return result
        if argv[0] == "ip":
            self.ip(*argv[1:])
        elif argv[1] == "enable":
            enabled.parent.mkdir(parents=True, exist_ok=True)
            enabled.symlink_to(ipoib_files.UNIT)
        elif argv[1] == "disable":
            enabled.unlink()
        return Result(0)

    def stack(self, addresses=None, **more):
        return Stack(stack_gap.Wanted(ipoib=ipoib.read(addresses), **more), self.tree, self)

    def converge(self, addresses=None, **more):
        return self.stack(addresses, **more).converge()

    def gap(self, addresses=None, **more):
        """As the plan sees it, from a survey."""
        seen = json.loads(json.dumps(stack.observe(self.tree, self)))
        return stack_gap.find(self.stack(addresses, **more).wanted, seen)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_a_host_without_an_adapter_runs_no_command(host):
    host.card("0000:3b:00.0", 0x028000, 0x8086, 0x2723)
    assert stack.observe(host.tree, host) is None
    assert host.calls == []


def test_an_adapter_kept_for_a_virtual_machine_does_not_count(host):
    (host.root / "sys/bus/pci/devices/0000:3b:00.0/driver").symlink_to("../../drivers/vfio-pci")
    assert stack.observe(host.tree, host) is None


@pytest.mark.parametrize(
    ("kind", "device", "driver"),
    [(0x020700, 0x1021, "mlx5_ib"), (0x028000, 0x1003, "mlx4_ib"), (0x0C0600, 0x673C, "mlx4_ib")],
)
def test_an_adapter_without_its_driver_is_found(host, kind, device, driver):
    host.card("0000:3b:00.0", kind, 0x15B3, device)
    seen = stack.observe(host.tree, host)
    assert (seen["drivers"], seen["driverless"]) == ([driver], ["0000:3b:00.0"])


def test_one_call_takes_a_bare_host_all_the_way_and_the_survey_then_sees_no_work(host):
    addresses = ["10.7.0.4/16", {"address": "10.8.0.4/24", "pkey": 0x12, "mtu": "4092"}]
    more = {"modules": ["ib_iser"], "sysctl": {"net.core.rmem_max": "1000"}}
    assert host.converge(addresses, **more).diff
    assert host.links["ib1"]["addresses"] == ["10.7.0.4/16"]
    assert host.links["ib1.8012"] == {"mtu": 4092, "flags": ["UP"], "addresses": ["10.8.0.4/24"]}
    assert host.text(stack.MODULES_FILE).endswith("mlx5_ib\nib_uverbs\nrdma_ucm\nib_umad\nib_ipoib\nib_iser")
    assert "* - memlock unlimited" in host.text(stack.LIMITS_FILE)
    assert host.text("proc/sys/net/ipv4/tcp_wmem") == "4096 16384 16777216"
    assert host.text("proc/sys/net/core/rmem_max") == "1000"
    assert "+=interface-name:ib1;interface-name:ib1.8012" in host.text(ipoib_files.NETWORK_MANAGER)
    assert "Name=ib1 ib1.8012" in host.text(ipoib_files.NETWORKD)
    assert not host.gap(addresses, **more)
    assert host.converge(addresses, **more).diff == []


def test_check_mode_shows_the_change_and_makes_none(host):
    for name in ("mlx5_ib", "ib_ipoib"):
        host.modprobe(name)

    def contents():
        return {path: path.read_bytes() for path in host.root.rglob("*") if path.is_file()}

    before = contents()
    promised = host.stack("10.7.0.4/16").preview().diff
    assert (contents(), host.links["ib1"]["addresses"]) == (before, [])
    assert promised == host.converge("10.7.0.4/16").diff != []


def test_a_vendor_stack_keeps_its_modules_to_itself(host):
    host.put("usr/bin/ofed_info")
    host.converge()
    assert not host.tree.exists("sys/module")
    assert not host.text(stack.MODULES_FILE)
    assert host.text(stack.LIMITS_FILE)


def test_a_larger_buffer_is_lowered_neither_now_nor_at_boot(host):
    host.put("proc/sys/net/core/rmem_max", 2**28)
    host.converge(sysctl={"net.ipv4.tcp_rmem": None})
    assert host.text("proc/sys/net/core/rmem_max") == str(2**28)
    assert "rmem" not in host.text(sysctl.FLOORS_FILE)
    assert "net.core.wmem_max = 16777216" in host.text(sysctl.FLOORS_FILE)


def test_what_a_container_lacks_is_a_warning_and_no_work(host):
    host.modprobe("mlx5_ib")
    host.put("proc/self/status", "CapEff:\t00000000a80425fb")
    (host.root / "proc/sys/net/core/rmem_max").unlink()
    (host.root / "proc/sys/net/core/wmem_max").chmod(0o444)
    host.converge("10.7.0.4/16")
    gap = host.gap("10.7.0.4/16")
    assert not gap
    modules, buffers, addresses = gap.warnings
    assert "ib_uverbs, rdma_ucm, ib_umad, ib_ipoib" in modules
    assert "net.core.rmem_max, net.core.wmem_max" in buffers
    assert "rdma_ipoib is not applied" in addresses


def test_a_module_that_does_not_load_is_a_warning_and_no_change(host):
    host.broken, host.missing = {"rdma_ucm"}, {"ib_umad"}
    host.converge()
    again = host.converge()
    assert again.diff == []
    assert ["Key was rejected" in warning for warning in again.warnings] == [True]


def test_a_misspelt_sysctl_is_refused_before_anything_is_written(host):
    for name in ("mlx5_ib", "ib_uverbs", "rdma_ucm", "ib_umad"):
        host.modprobe(name)
    with pytest.raises(Refused, match=r"rdma_sysctl\.net\.core\.rmem_mx: this kernel has no such"):
        host.converge(sysctl={"net.core.rmem_mx": "1"})
    assert not host.tree.exists("etc")


def test_a_value_that_the_kernel_alters_is_taken_back_and_not_kept_for_boot(host, monkeypatch):
    write = Path.write_text
    monkeypatch.setattr(Path, "write_text", lambda path, text: write(path, text.replace("0x10", "16")))
    with pytest.raises(Refused, match="reads back as '16'"):
        host.converge(sysctl={"net.core.rmem_max": "0x10"})
    assert host.text("proc/sys/net/core/rmem_max") == "212992"
    assert not host.text(sysctl.GIVEN_FILE)


def test_only_its_own_addresses_are_taken_away(host):
    host.converge("10.7.0.4/16")
    host.links["ib1"]["addresses"].append("10.7.0.200/16")
    assert not host.gap("10.7.0.4/16")
    host.converge("10.7.0.5/16")
    assert host.links["ib1"]["addresses"] == ["10.7.0.200/16", "10.7.0.5/16"]
    host.converge()
    assert host.links["ib1"]["addresses"] == ["10.7.0.200/16"]
    assert [path for path in (*ipoib_files.PATHS, ipoib_files.RECORD) if host.text(path)] == []
    assert not host.gap()


def test_an_interface_that_something_else_configures_is_left_to_it(host):
    host.converge(modules=["ib_ipoib"])
    host.links["ib1"]["addresses"] = ["10.7.0.4/16"]
    gap = host.gap("10.7.0.4/16")
    assert not gap
    assert "leaves it alone" in gap.warnings[0]
    with pytest.raises(Refused, match=r"ib1 has 10\.7\.0\.4/16, which Weft did not set"):
        host.gap("10.7.0.5/16")
    with pytest.raises(Refused, match=r"10\.7\.0\.4 is on ib1"):
        host.gap({"address": "10.7.0.4/16", "port": "hca0/1"})


def test_a_lost_address_comes_back_on_the_same_rail_whatever_the_cables_do(host):
    host.converge("10.7.0.4/16")
    host.cable(1, "5: LinkUp")
    host.cable(2, "2: Polling")
    assert not host.gap("10.7.0.4/16")
    host.links["ib1"]["addresses"] = []
    assert host.gap("10.7.0.4/16")
    host.converge("10.7.0.4/16")
    assert (host.links["ib0"]["addresses"], host.links["ib1"]["addresses"]) == ([], ["10.7.0.4/16"])


def test_an_mtu_that_the_partition_cuts_down_is_a_warning_and_no_work(host):
    host.most_mtu = 2044
    wanted = {"address": "10.7.0.4/16", "mtu": 4092}
    host.converge(wanted)
    gap = host.gap(wanted)
    assert not gap
    assert "MTU of 2044, not 4092" in gap.warnings[0]


def test_a_refused_mtu_fails_every_run_but_leaves_the_addresses(host):
    wanted = [{"address": "10.7.0.4/16", "mtu": 3000}, {"address": "10.8.0.4/16", "interface": "ib0"}]
    for _ in range(2):
        with pytest.raises(Refused, match="Invalid argument"):
            host.converge(wanted)
    assert [link["addresses"] for link in host.links.values()] == [["10.8.0.4/16"], ["10.7.0.4/16"]]


@pytest.mark.parametrize(
    ("text", "said"), [('{"format": 2}', "newer Weft"), ('{"format": 1, "li', "damaged"), ("[]", "damaged")]
)
def test_an_unreadable_record_stops_the_plan_but_not_the_survey(host, text, said):
    host.put(ipoib_files.RECORD, text)
    assert stack.observe(host.tree, host)
    with pytest.raises(Refused, match=said):
        host.gap()
