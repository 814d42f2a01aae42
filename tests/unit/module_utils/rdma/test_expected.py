import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._rdma.expected import Expect, from_json, read
from hypothesis import given
from hypothesis import strategies as st


def test_values_are_read_as_people_type_them():
    typed = {"Rate_Gbps": "100 Gb/s", "width": 4, "link_layer": "RoCE", "mtu": "9000", "pcie_width": "x16"}
    assert read("x", typed) == Expect(100, "4X", "Ethernet", 9000, pcie_width=16)


def test_all_problems_come_at_once():
    with pytest.raises(Refused) as refusal:
        from_json({"expect": {"rate_gpbs": 1, "mtu": True}, "expect_ports": {"a b": 3}, "unused": 7})
    assert [text.split(":")[0] for text in refusal.value.problems] == [
        *("expect", "expect.mtu", "expect_ports", "expect_ports.a b", "unused")
    ]
    assert "Did you mean rate_gbps?" in str(refusal.value)


VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.sampled_from(["4x", "ib"])
)


@given(st.dictionaries(st.sampled_from(list(vars(Expect()))), VALUES, max_size=2))
def test_any_value_is_refused_by_name_or_survives_storing(typed):
    try:
        expect = read("x", typed)
    except Refused as refusal:
        assert all(problem.startswith("x.") for problem in refusal.problems)
    else:
        assert read("x", expect.to_json()) == expect
