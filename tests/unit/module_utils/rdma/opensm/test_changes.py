import pytest
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm.changes import disruptions, needs_restart
from hypothesis import given, settings
from hypothesis import strategies as st

OPEN = "Default=0x7fff, ipoib : ALL=full;\n"


def conf(text):
    return {"opensm.conf": text}


def parts(text):
    return {"partitions.conf": text}


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("qos FALSE", "qos TRUE\nqos_vlarb_low 0:9", []),
        ("qos TRUE\nqos_vlarb_low 0:9", "qos FALSE", []),
        ("sweep_interval 5", "sweep_interval 7", []),
        ("sweep_interval 5", "", ["sweep_interval"]),
        ("", "routing_engine ftree\nlmc 1", ["lmc", "routing_engine"]),
        ("lmc 0\nlfts_file (null)", "", []),
        ("guid 0x1A # mine\r\nconsole_port 010", "guid 0x000000000000001a\nconsole_port 8", []),
    ],
)
def test_only_what_sighup_misses_needs_a_restart(old, new, wanted):
    assert needs_restart(conf(old), conf(new)) == wanted


def test_a_changed_broadcast_group_needs_a_restart_and_a_new_one_does_not():
    assert needs_restart({}, parts(OPEN.replace("ipoib", "ipoib, mtu=5"))) == ["partitions.conf"]
    assert needs_restart({}, parts(OPEN + "p=1, ipoib, mtu=5 : ALL;")) == []


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("max_op_vls 2", "max_op_vls from 5 to 2 takes links down"),
        ("lmc 2", "lmc from 0 to 2"),
        ("subnet_prefix 0xfe80000000000001", "GID"),
        ("force_link_width 1", "rate of links"),
        ("reassign_lids TRUE", "new addresses"),
        ("sm_key 0x77", "Changing sm_key makes"),
        ("qos TRUE\nqos_sl2vl 0,15" + ",0" * 14, "Service levels 1 would"),
    ],
)
def test_a_disruptive_key_is_named(new, message):
    [sentence] = disruptions({"opensm.conf": None}, conf(new))
    assert message in sentence


def test_defaults_written_out_and_new_weights_disrupt_nothing():
    old = conf("max_op_vls 5\nlmc 0\nforce_link_speed 0xf\nrouting_engine (null)\nreassign_lids true")
    assert disruptions(old, conf("qos TRUE\nqos_vlarb_high 0:200")) == []


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("p=1 : 0xa=full;", "", "Partition p (0x0001) would be removed"),
        ("p=1 : 0xa, 0xb;", "p=1 : 0xb;", "Port 0x000000000000000a would leave"),
        ("p=0x8001, defmember=full :\n 0xa\n ;", "q=1 : 0xa;", "0a would go from full to limited"),
        ("p : ALL_CAS;", "p=1 : 0xa=full;", "Every port that is not listed would leave"),
        ("p=1, ipoib : mgid=ff12::1,sl=1\n ALL=both;", "p=1 : ALL=full;", "IPoIB would stop"),
        ("p=1, ipoib : ALL;", "p=1, ipoib, mtu=5 : ALL;", "Changing the mtu of partition p"),
    ],
)
def test_a_loss_in_a_partition_is_named(old, new, wanted):
    [sentence] = disruptions(parts(OPEN + old), parts(OPEN + new))
    assert wanted in sentence


def test_gaining_membership_disrupts_nothing():
    assert disruptions(parts(OPEN + "p=1 : 0xa;"), parts(OPEN + "p=1 : ALL=full; q=2 : 0xb;")) == []


def test_a_broken_file_never_made_its_partitions():
    assert disruptions(parts("p=1 : 0xa=full; q=2 : node7;"), parts(OPEN)) == []


PIECES = [
    *";:,=#\n ",
    "ALL",
    "p",
    "0x1",
    "09",
    "ipoib",
    "mtu",
    "full",
    "mgid",
    "lmc ",
    "qos TRUE\n",
    "qos_sl2vl ",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_file_is_read_and_equals_itself(text):
    files = {**conf(text), **parts(text)}
    assert (disruptions(files, files), needs_restart(files, files)) == ([], [])
