import os

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree, parse_cpu_list, parse_cpu_mask
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture
def root(tmp_path):
    (tmp_path / "saved/sys/real").mkdir(parents=True)
    (tmp_path / "saved/sys/real/value").write_text("inside\n")
    (tmp_path / "value").write_text("outside\n")
    return tmp_path / "saved"


@pytest.mark.parametrize(
    "target", ["real", "../sys/./real", "/sys/real", "{root}/sys/real", "../../../sys/real"]
)
def test_links_are_followed_within_the_root(root, target):
    (root / "sys/link").symlink_to(target.format(root=root))
    assert Tree(root).text("sys/link/value") == "inside"


@pytest.mark.parametrize("target", ["../..", "{root.parent}", "link"])
def test_a_link_out_of_the_root_or_to_itself_reads_as_missing(root, target):
    (root / "sys/link").symlink_to(target.format(root=root))
    assert Tree(root).text("sys/link/value") == ""


def test_only_plain_files_are_read(root):
    os.mkfifo(root / "pipe")
    assert (Tree(root).text("pipe"), Tree(root).text("sys"), Tree(root).names("pipe")) == ("", "", [])


@settings(derandomize=True, database=None, deadline=None)
@given(st.frozensets(st.integers(0, 63)))
def test_lists_and_masks_name_the_same_cpus(cpus):
    mask = f"{sum(1 << cpu for cpu in cpus):016x}"
    assert parse_cpu_mask(f"{mask[:8]},{mask[8:]}") == parse_cpu_list(",".join(map(str, cpus))) == cpus


@pytest.mark.parametrize("text", ["", "(null)", "1-", "0-99999999999"])
def test_a_malformed_list_or_mask_names_no_cpu(text):
    assert parse_cpu_list(text) == parse_cpu_mask(text) == frozenset()
