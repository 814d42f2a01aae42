from ipaddress import ip_network

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.networks import collapse, in_order
from hypothesis import given, settings
from hypothesis import strategies as st


def test_addresses_become_the_fewest_cidrs_in_order():
    given_ = ["FD00:0::1", " 10.0.0.11\r\n", "10.0.0.10", "10.0.0.9/32", "9.0.0.0/255.0.0.0", "fe80::1%eth0"]
    assert collapse(given_) == ["9.0.0.0/8", "10.0.0.9/32", "10.0.0.10/31", "fd00::1/128", "fe80::1/128"]


def test_nonsense_and_sources_wider_than_meant_are_refused_together():
    with pytest.raises(Refused) as refusal:
        collapse(["n1", "10.0.0.256", 7, None, "", "10.0.0.1", "::/0", "10.0.0.5/24"])
    *nonsense, everyone, ambiguous = refusal.value.problems
    assert ["not an IP address" in problem for problem in nonsense] == [True] * 5
    assert "everyone" in everyone
    assert "10.0.0.0/24 for its whole network" in ambiguous


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 20).map("10.0.0.{}".format) | st.integers(1, 9).map("fd00::{}".format)))
def test_collapsing_covers_the_given_addresses_and_no_other(addresses):
    cidrs = collapse(addresses)
    assert {str(address) for cidr in cidrs for address in ip_network(cidr)} == set(addresses)
    assert collapse(cidrs) == in_order(cidrs) == cidrs
