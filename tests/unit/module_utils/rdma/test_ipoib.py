from dataclasses import asdict

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._rdma.ipoib import Address, Link, place, read
from hypothesis import given
from hypothesis import strategies as st

A = "10.7.0.4/16"
PLAIN = {"parent": None, "pkey": 0xFFFF, "addresses": []}
SEEN = {
    "ports": [{"name": f"hca{i}/1", "interface": f"ib{i}", "cabled": True} for i in (0, 1)],
    "interfaces": {"ib0": PLAIN, "ib1": PLAIN, "store": {**PLAIN, "parent": "ib1", "pkey": 0x8002}},
    "ours": [],
}


@pytest.mark.parametrize(
    "value",
    [
        A,
        f" {A}\r\n",
        [A],
        {"address": A},
        f'["{A}"]',
        "10.7.0.4/255.255.0.0",
        {"address": A, "pkey": "0x7FFF"},
    ],
)
def test_an_address_is_read_however_it_is_typed(value):
    assert read(value) == [Address(A)]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("10.7.0.4", "prefix length"),
        ("10.7.0.0/16", "a host's address"),
        ("10.7.0.256/16", "a host's address"),
        (True, "prefix length"),
        ("[10", "not JSON"),
        ([A, "10.7.0.4/24"], "listed twice"),
        ([A] * 65, "at most 64"),
        ({"address": A, "mut": 1}, "no such key"),
        ({"address": A, "interface": "ib0; true"}, "such as ib0"),
        ({"address": A, "interface": "ib0", "port": "hca0"}, "Keep one"),
        ({"address": A, "mtu": 4096}, "give 4092"),
        ({"address": "fd00::4/64", "mtu": 1020}, "1280 to"),
        ({"address": A, "pkey": 0x8000}, "partition key"),
        ({"address": A, "pkey": 0x10001}, "partition key"),
    ],
)
def test_a_bad_address_is_refused_with_the_remedy(value, said):
    with pytest.raises(Refused, match=said):
        read(value)


WORDS = (
    st.sampled_from([A, "FD00::4/64", "ib0", "hca0/1", 2044, "0x12", None])
    | st.text(max_size=8)
    | st.integers()
)
ITEMS = st.fixed_dictionaries(
    {"address": st.just(A) | WORDS}, optional=dict.fromkeys(("interface", "port", "mtu", "pkey"), WORDS)
)


@given(WORDS | st.lists(ITEMS | WORDS, max_size=2))
def test_any_value_is_refused_or_reaches_the_module_unchanged(value):
    try:
        addresses = read(value)
    except Refused:
        return
    assert read([asdict(address) for address in addresses]) == addresses


@pytest.mark.parametrize(
    ("keys", "unused", "link"),
    [
        ({}, [], ("ib0", "ib0", None)),
        ({}, ["hca0"], ("ib1", "ib1", None)),
        ({"port": "hca1"}, [], ("ib1", "ib1", None)),
        ({"interface": "ib0.8003"}, [], ("ib0.8003", "ib0", 0x8003)),
        ({"port": "hca1/1", "pkey": 2}, [], ("store", "ib1", 0x8002)),
    ],
)
def test_an_address_finds_its_interface(keys, unused, link):
    assert place(read({"address": A, **keys}), unused, SEEN) == [Link(*link, addresses=[A])]


def test_every_address_that_has_no_place_is_named_at_once():
    keys = [
        {"interface": "eth0"},
        {"port": "hca2/1"},
        {"interface": "store", "pkey": 3},
        {"mtu": 2044},
        {"mtu": 4092},
    ]
    with pytest.raises(Refused) as caught:
        place(read([{"address": f"10.7.0.{i + 1}/16", **each} for i, each in enumerate(keys)]), [], SEEN)
    said = ["eth0 is not an IPoIB", "no InfiniBand port hca2/1", "another partition", "MTUs 2044 and 4092"]
    assert [part in problem for part, problem in zip(said, caught.value.problems)] == [True] * 4
