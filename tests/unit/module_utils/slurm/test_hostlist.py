import re

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import (
    LIMIT,
    expand,
    fold,
    fold_in_order,
    natural_key,
)
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
names = st.lists(
    st.builds(
        "{}{}{}".format,
        st.sampled_from(["n", "gpu-", "r1n", "10.0.0.", "", "x" + "9" * 17]),
        st.builds(lambda number, width: str(number).zfill(width), st.integers(0, 12), st.integers(1, 3)),
        st.sampled_from(["", "", "", "-ib", "a"]),
    )
    | st.text("ab01-.", min_size=1, max_size=5),
    max_size=30,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("b,a  c,,\r\nb", "b a c b"),
        ("n[08-10,3]", "n08 n09 n10 n3"),
        ("n[8-010]", "n8 n9 n10"),
        ("n[1, 3 - 4]", "n1 n3 n4"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("r2i[4-5]n[0-1]", "r2i4n0 r2i4n1 r2i5n0 r2i5n1"),
        ("a[1-2]b[1-2]c[1-2]", "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2"),
    ],
)
def test_a_list_expands_in_slurms_order(text, expected):
    assert expand(text) == expected.split()


@pytest.mark.parametrize(
    "text", ["n[1", "n1]", "n[]", "n[1,]", "n[a-c]", "n[[1]]", "n[1-]", "n[-1]", "n[1-2-3]", "n[\u0663]"]
)
def test_a_malformed_list_is_refused_with_an_example(text):
    with pytest.raises(Refused, match=re.escape("like n[1-4,7]")):
        expand(text)


def test_all_problems_come_at_once():
    with pytest.raises(Refused) as refusal:
        expand("a[5-1],ok,b[x]," + "c" * 256)
    backwards, malformed, long = refusal.value.problems
    assert "Write 1-5" in backwards
    assert "b[x]" in malformed
    assert "longer than 255" in long


@pytest.mark.parametrize(
    "text",
    ["n[0-1000000]", "n[1-1000000],x", "a[1-99999]b[1-99999]c[1-99999]", "n[1-" + "9" * 5000 + "]"],
    ids=["range", "sum", "product", "digits"],
)
def test_a_list_past_the_limit_is_refused(text):
    with pytest.raises(Refused, match="1,000,000"):
        expand(text)


def test_a_list_at_the_limit_is_accepted():
    assert len(expand("r[1-1000]n[1-1000]")) == LIMIT


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("", ""),
        ("n1", "n1"),
        ("n10 n9 n9 login n12", "login,n[9-10,12]"),
        ("c001 c002 c09 c10 c3", "c[001-002,3,09-10]"),
        ("n1-ib n2-ib", "n1-ib,n2-ib"),
        ("r2n1 r1n2 r1n1", "r1n[1-2],r2n1"),
        ("n" + "9" * 20, "n99[" + "9" * 18 + "]"),
    ],
)
def test_names_fold_to_what_slurm_22_05_reads(hosts, expected):
    assert fold(hosts.split()) == expected


def test_a_range_is_cut_at_the_size_that_slurm_reads():
    assert fold(f"n{number}" for number in range(65_538)) == "n[0-65535,65536-65537]"


def test_a_crowded_bracket_is_cut():
    assert fold(f"n{number}" for number in range(0, 20_004, 2)).endswith(",19998],n[20000,20002]")


@pytest.mark.parametrize("name", ["", "a,b", "a b", "a\n", "n[1]"])
def test_a_name_that_would_change_the_list_is_refused(name):
    with pytest.raises(Refused, match="Host name"):
        fold(["n1", name])


def test_natural_order_compares_numbers_by_value():
    ordered = ["7", "n", "n02", "n2", "n2a", "n10", "n" + "1" * 5000, "o1"]
    assert sorted(ordered[1::2] + ordered[::2], key=natural_key) == ordered


@quick
@given(names)
def test_folding_keeps_each_name_once(hosts):
    assert expand(fold(hosts)) == sorted(set(hosts), key=natural_key)


@quick
@given(names)
def test_folding_in_order_keeps_order_and_duplicates(hosts):
    folded = fold_in_order(hosts)
    assert expand(folded) == hosts
    assert not re.search(r"\][^,]", folded)


@quick
@given(st.text("n01[]-, ", max_size=12))
def test_any_text_is_expanded_or_refused(text):
    try:
        hosts = expand(text)
    except Refused as refusal:
        assert all(problem.startswith("Host list") for problem in refusal.problems)
    else:
        assert expand(fold_in_order(hosts)) == hosts
