"""RoCE from the traffic classes, on a cluster with no subnet manager and NICs with no DCB."""

import re

from lab_site import eventually, lab, on, sh, states

VARIABLES = {
    "rdma_roce_mtu": 4200,
    "rdma_roce_traffic_class": "jobs",
    "rdma_traffic_classes": {
        "jobs": {"service_level": 3, "dscp": 26, "pfc": True},
        "storage": {"service_level": 4, "dscp": 32},
    },
}
TOS = "/sys/kernel/config/rdma_cm/rxe0/ports/1/default_roce_tos"
PCAP = "/run/roce-test.pcap"


def active_mtu(machine):
    return int(re.search(r"active_mtu:\s+(\d+)", sh(machine, "ibv_devinfo -d rxe0"))[1])


def sent_by_rping():
    """The ToS and length of each packet of n2's reliable connection. rping itself asks for no ToS."""
    # The byte after the UDP header is the opcode, and those of reliable connections are below 32.
    wanted = "src host 10.89.78.2 and udp port 4791 and udp[8] < 32"
    capture = f"tcpdump -Z root --immediate-mode -U -i fab0 -w {PCAP} '{wanted}'"
    sh("n1", f"rm -f {PCAP}; systemd-run --collect --unit roce-test timeout 120 {capture}")
    try:
        sh("n1", "systemd-run --collect --unit roce-rping rping -s -a 10.89.78.1 -S 8192 -C 3")
        listening = f"test ! -e {PCAP} || rdma resource show cm_id state LISTEN"
        eventually(lambda: "rping" in sh("n1", listening), True)
        sh("n2", "timeout 60 rping -c -a 10.89.78.1 -S 8192 -C 3")
    finally:
        sh("n1", "systemctl stop roce-test roce-rping || true")
    shown = sh("n1", f"tcpdump -nvr {PCAP} && rm {PCAP}")
    return [(int(tos, 16), int(size)) for tos, size in re.findall(r"tos (\w+).* length (\d+)\)", shown)]


def assert_in_force():
    packets = sent_by_rping()
    assert {(tos >> 2, tos & 3) for tos, _ in packets} == {(26, 2)}
    assert 4096 < max(size for _, size in packets) <= 4200


def test_the_mtu_and_the_default_class_are_on_the_wire(site):
    assert [active_mtu(machine) for machine in ("n1", "n2")] == [4096, 4096]
    assert_in_force()


def test_all_is_back_after_a_reboot(site):
    before = sh("n2", "sync; cat /proc/sys/kernel/random/boot_id")
    lab("stop", "n2")
    lab("start", "n2")
    eventually(lambda: sh("n2", "systemctl is-active slurmd || true"), "active", 180)
    assert sh("n2", "cat /proc/sys/kernel/random/boot_id") != before
    assert sh("n2", "systemctl show --value --property=Result weft-roce") == "success"
    assert_in_force()
    eventually(states, {"n1": "idle", "n2": "idle"}, 120)


def test_what_virtio_cannot_do_is_reported_by_a_run_that_calls_no_node(site):
    result = site.unchanged()
    assert "n[1-2]: fab0: cannot set DSCP trust, ETS, PFC: its driver does not offer that" in result.text
    assert "n[1-2]: fab0: cannot set ECN" in result.text
    assert "Set up the RDMA modules" not in result.text


def test_drift_is_found_and_repaired(site):
    sh("n1", f"echo 0 >{TOS}; ip link set fab0 mtu 1500")
    assert "n1" in site.run().count("changed")
    assert (sh("n1", f"cat {TOS}"), active_mtu("n1")) == ("106", 4096)


def test_the_interface_that_ssh_uses_is_guarded(site):
    [name] = re.findall(r"^\d+: (\S+)", sh("n1", "set -- $SSH_CONNECTION; ip -o address show to $3"), re.M)
    refusal = site.but(rdma_soft_roce=["fab0", name], rdma_roce_mtu=1300).refused()
    assert f"{name}: MTU 1300 can cut the host off, as {name} carries this SSH session" in refusal


def test_a_node_that_the_old_mtu_drained_is_in_service_when_the_run_ends(site):
    # As when slurmd's check falls between the run's change of the MTU and of what is expected.
    sh("n1", "ip link set fab0 mtu 2200")
    assert "MTU 2200, expected 4200" in on("n1").run("weft-health").stdout
    assert states() == {"n1": "drained", "n2": "idle"}
    site.but(rdma_roce_mtu=2200).run()
    eventually(states, {"n1": "idle", "n2": "idle"}, 20)


def test_the_classes_can_be_withdrawn(site):
    site.but(rdma_roce_mtu=1500, rdma_roce_traffic_class=None, rdma_traffic_classes=None).run()
    assert {(tos, size <= 1500) for tos, size in sent_by_rping()} == {(0, True)}
