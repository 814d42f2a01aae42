import tarfile

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import run
from ansible_collections.weft.hpc.plugins.module_utils._packages import source
from ansible_collections.weft.hpc.plugins.module_utils._packages.recipe import Patch


@pytest.fixture
def unpack(tmp_path):
    (tmp_path / "work").mkdir()
    return lambda path: source.unpack(path, "given.tar", "24.11.5", tmp_path / "work", run)


@pytest.mark.parametrize("top", ["slurm-24.11.5/", "slurm-slurm-24-11-5-1/", "./", ""])
def test_any_top_folder_will_do(tarball, unpack, top):
    tree = unpack(tarball({"a.c": "text"}, top))
    assert (tree.name, (tree / "a.c").read_text()) == ("slurm-24.11.5", "text")


def test_hard_links_are_unpacked(tarball, unpack):
    tree = unpack(tarball({"a.c": "text", "b.c": (tarfile.LNKTYPE, "slurm-24.11.5/a.c")}))
    assert (tree / "b.c").read_text() == "text"


@pytest.mark.parametrize("harm", [lambda data: data[:-20], lambda _: b"<html>Please log in</html>" * 40])
def test_cut_off_tarball_or_web_page_is_refused(tarball, unpack, harm):
    path = tarball()
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(Refused, match=r"given\.tar: .* is cut off or is no tarball"):
        unpack(path)


def test_other_version_is_named(tarball, unpack):
    with pytest.raises(Refused, match=r"it holds Slurm 24\.11\.50, not 24\.11\.5\."):
        unpack(tarball(version="24.11.50"))


@pytest.mark.parametrize(
    "members", [{"META": None}, {"configure": None}, {"META": "Name: munge\nVersion: 24.11.5"}]
)
def test_other_software_is_refused(tarball, unpack, members):
    with pytest.raises(Refused, match="Give a Slurm source tarball"):
        unpack(tarball(members))


def test_link_out_of_the_tree_is_not_edited(tarball, unpack, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("mine")
    tree = unpack(tarball({"slurm.spec": (tarfile.SYMTYPE, str(outside))}))
    with pytest.raises(Refused, match=r"has no slurm\.spec"):
        source.edit(tree, "slurm.spec", str.upper)
    assert outside.read_text() == "mine"


def diff(old, new):
    return f"--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-{old}\n+{new}\n"


@pytest.fixture
def patched(tarball, unpack, tmp_path):
    def apply(text, *diffs):
        tree = unpack(tarball({"a.c": text}))
        patches = [Patch(f"{number}.patch", data.encode()) for number, data in enumerate(diffs, 1)]
        source.apply(patches, tree, tmp_path / "patch", run)
        assert sorted(path.name for path in tree.iterdir()) == ["META", "a.c", "configure"]
        return (tree / "a.c").read_bytes()

    return apply


SERIES = diff("old", "half") + diff("half", "new")


@pytest.mark.parametrize(
    "diffs",
    [
        pytest.param([diff("old", "half"), diff("half", "new")], id="in order"),
        pytest.param([SERIES], id="two commits in one file"),
        pytest.param([diff("old", "new").replace("\n", "\r\n")], id="CRLF"),
        pytest.param([SERIES.replace("\n", "\r\n")], id="two commits with CRLF"),
        pytest.param([diff("old", "new").rstrip()], id="no last newline"),
    ],
)
def test_patches_apply(patched, diffs):
    assert patched("old\n", *diffs) == b"new\n"


def test_file_with_crlf_of_its_own_keeps_it(patched):
    assert patched("old\r\n", diff("old\r", "new\r")) == b"new\r\n"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (diff("other", "newer"), "does not apply to slurm-24.11.5 .*Hunk #1 FAILED"),
        (diff("old", "new"), "does not apply .*previously applied"),
        ("<html>", "does not apply .*Only garbage"),
        ("\n", "is empty"),
    ],
)
def test_patch_that_does_not_apply_is_named(patched, second, message):
    with pytest.raises(Refused, match=f"(?s)The patch 2.patch {message}"):
        patched("old\n", diff("old", "new"), second)
