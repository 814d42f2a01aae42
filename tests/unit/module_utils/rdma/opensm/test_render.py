import json

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm import changes, keys
from ansible_collections.weft.hpc.plugins.module_utils._rdma.opensm.render import render
from hypothesis import given, settings
from hypothesis import strategies as st

SM, A, B, S = (f"0x0002c9030000000{digit}" for digit in "1234")
GUIDS = {"subnet_managers": [SM], "a": [A], "b": [B], "compute": [A, B], "nas": [S], "dark": [], "all": [A]}
CLASSES = {"bulk": {"service_level": 0}, "fast": {"service_level": 1}, "io": {"service_level": 2}}
STORE = {"store": {"pkey": 0x8010, "members": "nas", "limited_members": ["compute"], "traffic_class": "io"}}


def made(classes=None, partitions=None, rules=None, **config):
    return render(classes, partitions, rules, config, GUIDS, {"guid": SM, "log_file": "/var/log/sm.log"})


def words(rendered, name):
    return " ".join(word for line in rendered.files[name].splitlines() for word in line.split("#")[0].split())


def problems(*arguments, **config):
    with pytest.raises(Refused) as refusal:
        made(*arguments, **config)
    return refusal.value.problems


def test_nothing_declared_gives_the_fabric_that_opensm_makes_by_itself():
    result = made()
    assert words(result, "opensm.conf") == f"guid {SM} log_file /var/log/sm.log qos FALSE"
    assert words(result, "partitions.conf") == "Default=0x7fff, ipoib, mtu=4, rate=3 : ALL=full;"
    assert (result.warnings, result.tables["qos"], result.tables["pkeys_all"]) == ([], False, [0xFFFF])
    assert changes.disruptions({}, result.files) == []


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        *(("qos", text, "as FALSE. Write TRUE") for text in ("true", "True", "yes", "1")),
        ("qos_vlarb_high", "1:300", "weight from 0 to 255"),
        ("qos_vlarb_low", "0:64;1:64", "would misread"),
        ("qos_vlarb_low", "15:1", "lane from 0 to 14"),
        ("qos_vlarb_low", 92, "in quotes"),
        ("qos_vlarb_low", ["0:1"] * 65, "has 65 entries"),
        ("qos_sl2vl", "0,1", "lists 2 lanes"),
        ("qos_hi_limit", 4, "Did you mean qos_high_limit?"),
        ("lmc", 8, "from 0 to 7"),
        ("force_link_speed", 9, "or 15"),
        ("routing_engine", "ftre", "ftree"),
        ("qos_policy_file", "/etc/mine", "rdma_qos_rules"),
        ("partition_config_file", "/etc/mine", "rdma_partitions"),
        ("sm_priority", 3, "opensm_priority"),
        ("log_file", "/x", "Weft sets this key"),
        ("log_prefix", "a\nlmc 3", "newline"),
        ("log_prefix", "a#b", "#"),
        ("log_prefix", "\N{EURO SIGN}" * 400, "cuts a line"),
        ("root_guid_file", "roots", "absolute path"),
        ("long_transaction_timeout", 100, "200 or more"),
        ("sm_inactive", True, "no manager"),
    ],
)
def test_what_opensm_would_misread_is_refused(key, value, message):
    [problem] = problems(**{key: value})
    assert problem.startswith(f"opensm_config.{key}: ")
    assert message in problem


@pytest.mark.parametrize(
    ("key", "value", "lines"),
    [
        ("qos", True, ["qos TRUE"]),
        ("QOS", "TRUE", ["qos TRUE"]),
        ("sweep_on_trap", "no", ["sweep_on_trap FALSE"]),
        ("sweep_interval", "010", ["sweep_interval 10"]),
        ("part_enforce", False, ["part_enforce off"]),
        ("subnet_prefix", 0xFE80000000000001, ["subnet_prefix 0xfe80000000000001"]),
        ("routing_engine", ["ftree", "UPDN"], ["routing_engine ftree,updn"]),
        (
            "cc_ca_cong_setting_ccti_min",
            ["1 5", "0 2"],
            [f"cc_ca_cong_setting_ccti_min {n}" for n in ("0 2", "1 5")],
        ),
    ],
)
def test_raw_values_are_written_as_opensm_reads_them(key, value, lines):
    assert made(**{key: value}).files["opensm.conf"].splitlines()[-len(lines) :] == lines


def test_a_bad_key_is_not_shown():
    assert "12345" not in problems(sm_key="0x12345z")[0]
    with pytest.raises(Refused) as refusal:
        render(None, None, None, "sm_key 0x12345", GUIDS, {})
    assert "12345" not in str(refusal.value)


def test_the_problems_of_all_variables_come_at_once():
    found = problems({"x": {"service_level": 99}}, {"p": {"members": "all"}}, [{"traffic_class": "y"}], lmc=9)
    assert [problem.split(":")[0] for problem in found] == [
        "rdma_traffic_classes.x.service_level",
        "rdma_partitions.p",
        "rdma_qos_rules[0].traffic_class",
        "opensm_config.lmc",
    ]


@pytest.mark.parametrize(
    ("given", "place"),
    [
        *(({"qos": text}, "opensm_config.qos") for text in ("true", "True", "yes")),
        ({"qos_vlarb_low": "0:300"}, "opensm_config.qos_vlarb_low"),
        ({"classes": {"x": {"service_level": 0, "weight": 300}}}, "rdma_traffic_classes.x.weight"),
        ({"qos_vlarb_high": "1-192"}, "opensm_config.qos_vlarb_high"),
        ({"sweep_intervall": 5}, "opensm_config.sweep_intervall"),
        ({"qos_high_limit": 256}, "opensm_config.qos_high_limit"),
        ({"classes": CLASSES, "rules": "qos-levels"}, "rdma_qos_rules[0]"),
        ({"partitions": {"p": {"pkey": "0x10;", "members": "a"}}}, "rdma_partitions.p.pkey"),
        ({"qos_sl2vl": "0,1"}, "opensm_config.qos_sl2vl"),
        ({"qos": True, "qos_max_vls": 2}, "opensm_config.qos_max_vls"),
    ],
)
def test_each_input_that_opensm_is_known_to_take_silently_is_refused(given, place):
    assert problems(**given)[0].startswith(f"{place}: ")


def test_max_vls_needs_something_to_go_with():
    [problem] = problems(qos_ca_max_vls=2)
    assert "rdma_traffic_classes" in problem
    assert "max_op_vls" in problem
    assert made(qos=True, qos_max_vls=2, max_op_vls=2).warnings == []
    [warning] = made(qos=True, qos_max_vls=2, qos_sl2vl=[0, 1] * 8).warnings
    assert "max_op_vls does" in warning
    assert made(CLASSES).warnings == []


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"qos_vlarb_low": "0:1,1:1,2:1"}, "rdma_traffic_classes sets this key"),
        ({"max_op_vls": 2}, "uses lane 2"),
        ({"qos_swe_vlarb_low": "0:4,1:4"}, "service level 2, of class io"),
        ({"routing_engine": "dfsssp"}, "deadlocks"),
    ],
)
def test_raw_keys_cannot_undo_the_classes(config, message):
    [problem] = problems(CLASSES, **config)
    assert message in problem


def test_a_key_for_one_kind_of_port_shows_in_its_table_only():
    tables = made(CLASSES, qos_ca_vlarb_high="1:9").tables
    assert tables["vlarb_high"] == {"ca": [[1, 9]], "swe": [[0, 0]]}


def test_a_partition_in_human_units_keeps_the_default_one():
    result = made(CLASSES, {"store": {**STORE["store"], "mtu": "4K", "rate_gbps": "100 Gb/s"}})
    assert words(result, "partitions.conf").endswith(
        f"ALL=full; store=0x0010, ipoib, mtu=5, rate=16, sl=2 : {A}=limited, {B}=limited, {S}=full;"
    )
    assert result.tables["pkeys"] == {A: [0xFFFF, 0x10], B: [0xFFFF, 0x10], S: [0xFFFF, 0x8010]}


def test_managers_stay_full_members_of_a_closed_default_partition():
    tables = made(None, {"default": {"members": int(S, 16)}}).tables
    assert (tables["pkeys"], tables["pkeys_all"]) == ({SM: [0xFFFF], S: [0xFFFF]}, [0x7FFF])


def test_all_means_the_fabric_and_not_the_inventory():
    assert made(None, {"p": {"pkey": 1, "members": "all"}}).tables["pkeys_all"] == [0xFFFF, 0x8001]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"pkey": 0x8000}, "from 0x0001"),
        ({"pkey": "0x10"}, "store has pkey 0x0010 too"),
        ({"mtu": 5}, "256, 512, 1024, 2048, 4096"),
        ({"rate_gbps": 99}, "100"),
        ({"members": "comptue"}, "Did you mean compute?"),
        ({"ipoib": "no", "mtu": 4096}, "only to IPoIB"),
    ],
)
def test_a_bad_partition_is_refused(entry, message):
    [problem] = problems(CLASSES, {**STORE, "p": {"pkey": 2, "members": "a", **entry}})
    assert message in problem


def test_rules_keep_their_order_and_every_level_has_a_service_level():
    rules = [
        {"traffic_class": "io", "ulp": "NFS", "destination": "nas"},
        {"traffic_class": "fast", "port": ["10-12", 20], "partition": "store"},
    ]
    assert words(made(CLASSES, STORE, rules), "qos-policy.conf") == (
        f"port-groups port-group name: G1 port-guid: {S} end-port-group end-port-groups "
        "qos-levels qos-level name: DEFAULT sl: 0 end-qos-level qos-level name: L2 sl: 2 end-qos-level "
        "qos-level name: L1 sl: 1 end-qos-level end-qos-levels qos-match-rules "
        "qos-match-rule destination: G1 service-id: 0x1064e51 qos-level-name: L2 end-qos-match-rule "
        "qos-match-rule pkey: 0x0010 service-id: 0x106000a-0x106000c, 0x1060014 qos-level-name: L1 "
        "end-qos-match-rule qos-match-rule pkey: 0x0010 qos-level-name: L2 end-qos-match-rule "
        "end-qos-match-rules"
    )


def test_a_rule_for_everything_else_leaves_partitions_their_class():
    result = made(CLASSES, STORE, {"traffic_class": "fast"})
    assert "name: DEFAULT sl: 1" in words(result, "qos-policy.conf")
    assert [(path["pkey"], path["sl"]) for path in result.tables["paths"]] == [(0x10, 2), (None, 1)]


def test_a_rule_about_a_host_never_seen_does_not_match_everyone():
    result = made(CLASSES, None, [{"traffic_class": "fast", "source": "dark"}])
    assert "qos-match-rule" not in result.files["qos-policy.conf"]
    assert "no InfiniBand port is known of dark" in result.warnings[0]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"source": None}, "is empty"),
        ({"port": []}, "is empty"),
        ({"port": "9-3"}, "backwards"),
        ({"port": 1, "ulp": "nfs"}, "Keep one"),
        ({"ulp": "srp"}, "in destination"),
        ({"partition": 5}, "not in rdma_partitions"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    [problem] = problems(CLASSES, None, [{"traffic_class": "fast", **rule}])
    assert message in problem


def test_a_rule_that_never_applies_is_named():
    rules = [{"traffic_class": "fast", "source": "compute"}, {"traffic_class": "io", "source": "a"}]
    assert "rdma_qos_rules[1]: never applies" in made(CLASSES, None, rules).warnings[0]


def test_a_path_to_check_avoids_what_an_earlier_rule_takes():
    rules = [{"traffic_class": "fast", "source": "a"}, {"traffic_class": "io", "source": "compute"}]
    paths = made(CLASSES, None, rules).tables["paths"]
    assert [(path["source"], path["sl"]) for path in paths] == [(A, 1), (B, 2)]


WORDS = st.sampled_from(["all", "a", "dark", "fast", "default", "0:4", "1-2", "nfs", "", "(null)", "1 2", A])
FIELDS = "name service_level weight pkey members mtu rate_gbps ipoib traffic_class source port ulp partition"
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4)
    ),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.integers(0, 3), JUNK, st.sampled_from(sorted(keys.READERS)))
def test_any_input_is_rendered_or_refused(position, junk, key):
    arguments = [CLASSES, None, None, None]
    arguments[position] = {key: junk} if position == 3 else junk
    try:
        result = render(*arguments, GUIDS, {})
    except Refused as refusal:
        assert all(problem.startswith(("rdma_", "opensm_config")) for problem in refusal.problems)
    else:
        assert json.loads(json.dumps(result.tables)) == result.tables
        assert changes.needs_restart(result.files, result.files) == []
