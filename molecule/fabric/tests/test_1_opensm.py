"""The real OpenSM on a simulated fabric, which starts cold.

No test has a live master hand over to another: on ibsim the new one sometimes waits for ever for a reply.
"""

import re

from lab_site import eventually, on, sh, starts
from subnet import start_standby

INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends"
PORT = "/sys/class/infiniband/ibsim0/ports/1"


def gid(machine):
    return sh(machine, f"cat {PORT}/gids/0")


def guid(machine):
    return "0x" + gid(machine).replace(":", "")[16:]


def tables(machine):
    """The lane of each service level, then the low and the high table as {lane: weight}."""
    lanes = sh("n1", f"smpquery -G sl2vl {guid(machine)}").splitlines()[-1].split("|")[1:17]
    rows = [
        [int(cell, 16) for cell in re.findall("0x[0-9A-F]+", line)]
        for line in sh("n1", f"smpquery -G vlarb {guid(machine)}").splitlines()
        if not line.startswith("#")
    ]
    low, high = ({lane: weight for lane, weight in zip(*rows[i : i + 2]) if weight} for i in (0, 2))
    return [int(lane) for lane in lanes], low, high


def level(source, destination):
    record = sh("n1", f"saquery -p --sgid-to-dgid {gid(source)}-{gid(destination)} || true")
    found = re.search(r"\bsl\.+(\w+)", record)
    return found and int(found[1], 16)


def keys(machine):
    return set(re.findall("0x[0-9a-f]{4}", sh("n1", f"smpquery -G pkeys {guid(machine)}"))) - {"0x0000"}


def master():
    found = re.search(r"sm guid (\w+),.*SMINFO_MASTER", sh("n1", "sminfo || true"))
    return found and next(host for host in ("ctl", "n3", "n4") if int(guid(host), 16) == int(found[1], 16))


def files():
    return [sh(machine, "cat /etc/opensm/*.conf") for machine in ("ctl", "n4")]


def weighted(site, weight):
    classes = site.variables["rdma_traffic_classes"]
    return site.but(rdma_traffic_classes={**classes, "bulk": {**classes["bulk"], "weight": weight}})


def test_cold_fabric_comes_up_with_its_classes(site):
    assert "INIT" in sh("n1", f"cat {PORT}/state")
    assert "+qos_vlarb_high 1:192" in site.run("--check", "--diff").output
    assert not on("ctl").package("opensm").is_installed
    site.run()
    assert "ACTIVE" in sh("n1", f"cat {PORT}/state")
    assert master() == "ctl"
    assert tables("n2") == ([0, 1, *[0] * 14], {0: 64}, {1: 192})
    assert (level("n1", "n3"), level("n1", "n2")) == (1, 0)
    assert [keys(node) - {"0xffff"} for node in ("n1", "n2", "n3")] == [{"0x8010"}, set(), {"0x0010"}]
    assert not on("n4").exists("sinfo")
    assert sh("n2", "systemctl show --value --property=LimitMEMLOCK slurmd") == "infinity"
    site.unchanged()
    site.unchanged("--limit", "n2")


def test_values_that_opensm_would_take_silently_are_refused(site):
    before = files()
    said = site.but(
        opensm_config={
            "qos": "true",
            "qos_ca_vlarb_low": "0:300",
            "qos_swe_vlarb_high": "1-192",
            "sweep_intervall": 10,
            "lmc": 9,
            "qos_ca_sl2vl": "0,1",
        },
        rdma_qos_rules=[{"traffic_class": "fast"}],
        rdma_partitions={"storage": {"pkey": "0x10", "members": ["n1"], "mtu": 5}},
    ).refused()
    for key in ("qos", "qos_ca_vlarb_low", "qos_swe_vlarb_high", "sweep_intervall", "lmc", "qos_ca_sl2vl"):
        assert f"opensm_config.{key}:" in said
    assert "rdma_qos_rules[0].traffic_class:" in said
    assert "rdma_partitions.storage.mtu:" in said
    alone = site.but(rdma_traffic_classes=None, rdma_qos_rules=None, opensm_config={"qos_max_vls": 2})
    assert "opensm_config.qos_max_vls:" in alone.refused()
    assert files() == before


def test_new_weight_needs_no_restart(site):
    processes = starts("ctl", "opensm"), starts("n4", "opensm")
    weighted(site, 32).run()
    assert tables("n3")[1] == {0: 32}
    assert (starts("ctl", "opensm"), starts("n4", "opensm")) == processes


def test_old_files_return_when_the_fabric_does_not_show_the_new(site):
    # This OpenSM goes on reading a copy of its old files.
    drop_in = "/etc/systemd/system/opensm.service.d/frozen.conf"
    restart = "systemctl daemon-reload && systemctl restart opensm"
    freeze = f"printf '[Service]\\nBindPaths=/root/frozen:/etc/opensm\\n' > {drop_in}"
    sh("n4", "systemctl stop opensm")
    sh("ctl", f"cp -a /etc/opensm /root/frozen && {freeze} && {restart}")
    eventually(master, "ctl")
    before = files()
    said = weighted(site, 16).but(opensm_timeout=10).run(code=2).text
    sh("ctl", f"rm {drop_in} && {restart}")
    assert "the fabric still differs" in said
    assert "The previous files are back" in said
    assert files() == before
    eventually(master, "ctl")
    start_standby("n4", "ctl")


def test_standby_takes_over_with_the_same_classes(site):
    sh("ctl", "systemctl stop opensm")
    eventually(master, "n4")
    eventually(lambda: level("n1", "n3"), 1)
    assert tables("n2")[1:] == ({0: 32}, {1: 192})
    sh("n4", "systemctl stop opensm")


def test_foreign_master_is_not_competed_with(site):
    # Debian's package starts its manager.
    sh("n3", f"{INSTALL} opensm")
    eventually(master, "n3")
    said = site.refused()
    sh("n3", "systemctl stop 'opensm*' && systemctl disable opensm")
    assert guid("n3") in said
    assert "opensm_take_over" in said
    site.run()
    assert master() == "ctl"
    assert tables("n2")[1] == {0: 64}


def test_cutting_a_host_off_under_a_job_needs_the_switch(site):
    job = sh("ctl", "sbatch --parsable -w n1 -o /dev/null --wrap 'sleep 600'")
    eventually(lambda: sh("ctl", "squeue -ho %T"), "RUNNING")
    shrunk = site.but(rdma_partitions={"storage": {"pkey": "0x10", "members": ["n1"]}})
    assert "opensm_allow_disruption" in shrunk.refused()
    assert "0x0010" in keys("n3")
    shrunk.run("-e", "opensm_allow_disruption=true")
    assert keys("n3") == {"0xffff"}
    sh("ctl", f"scancel {job}")
