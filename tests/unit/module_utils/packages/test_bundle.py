import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._packages import bundle
from hypothesis import given
from hypothesis import strategies as st

CLONE = Path(__file__).parents[4] / bundle.COLLECTION
FORMAT_1 = b"""{"format": 1,
"repositories": {"debian 13": {"name": "bundle-1", "member": "repositories/bundle-1.tar", "sha256": "ab",
  "details": {"format": 1, "versions": {"munge": "0.5.16-1"}, "public_key": "KEY"}}},
"files": {"repositories/bundle-1.tar": "ab"}}"""


def inputs(folder):
    root = folder / "installed"
    for name in ("meta/runtime.yml", "playbooks/site.yml", "plugins/a.py", "roles/r/x.yml", "MANIFEST.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"text of {name}")
    for name in ("a", "b"):
        held = {f"{name}/repository.json": b'{"format": 1}', f"{name}/key.asc": b"KEY"}
        bundle.save(folder / f"{name}.tar", held)
    return root, {"el 9": folder / "a.tar", "debian 13": folder / "b.tar"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    bundle.write(folder / "weft.tar", *inputs(folder))
    return folder / "weft.tar"


def test_repository_comes_back_as_it_went_in(written, tmp_path):
    assert bundle.extract(written, "el 9", tmp_path).read_bytes() == written.with_name("a.tar").read_bytes()
    entry = bundle.manifest(written)["repositories"]["debian 13"]
    assert (entry["name"], entry["details"]) == ("b", {"format": 1, "public_key": "KEY"})
    subprocess.run(["sha256sum", "--check", "weft.tar.sha256"], cwd=written.parent, check=True)


def test_clone_is_bundled_without_links_or_caches(tmp_path):
    bundle.write(tmp_path / "weft.tar", CLONE, inputs(tmp_path)[1])
    with tarfile.open(tmp_path / "weft.tar") as archive:
        assert all(member.isfile() for member in archive)
        names = archive.getnames()
    assert names[0] == "manifest.json"
    wanted = ["README.md", "LICENSE", "galaxy.yml", "playbooks/site.yml", "docs/development.md"]
    assert {f"{bundle.COLLECTION}/{name}" for name in wanted} <= set(names)
    assert not [name for name in names if "__pycache__" in name]


def test_only_content_changes_the_bundle(written, tmp_path):
    root, tars = inputs(tmp_path)
    target = tmp_path / "out/weft.tar"
    os.utime(root / "plugins/a.py", (5, 5))
    assert bundle.write(target, root, tars, dry_run=True)
    assert not target.parent.exists()
    assert [bundle.write(target, root, tars) for _ in range(2)] == [True, False]
    assert target.read_bytes() == written.read_bytes()
    target.with_name("weft.tar.sha256").unlink()
    assert bundle.write(target, root, tars)
    (root / "plugins/a.py").write_text("new")
    assert bundle.write(target, root, tars)


def test_format_1_still_opens(tmp_path):
    bundle.save(tmp_path / "old.tar", {"manifest.json": FORMAT_1})
    entry = bundle.manifest(tmp_path / "old.tar")["repositories"]["debian 13"]
    assert entry["details"]["versions"] == {"munge": "0.5.16-1"}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (None, "No such file"),
        ({}, "not a bundle"),
        ({"other": b"{}"}, "not a bundle"),
        ({"manifest.json": b"[]"}, "not a bundle"),
        ({"manifest.json": b'{"format": 1}'}, "not a bundle"),
        ({"manifest.json": b'{"format": 2}'}, "has format 2"),
    ],
)
def test_missing_foreign_or_newer_file_is_refused(members, message, tmp_path):
    if members is not None:
        bundle.save(tmp_path / "x.tar", members)
    with pytest.raises(Refused, match=message):
        bundle.manifest(tmp_path / "x.tar")


def test_unknown_platform_is_told_what_there_is(written, tmp_path):
    with pytest.raises(Refused, match="no packages for el 10, only for debian 13, el 9"):
        bundle.extract(written, "el 10", tmp_path)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data.replace(b"text of plugins", b"test of plugins"), "plugins/a.py is damaged"),
        (lambda data: data[: data.index(b"text of roles") + 3], "roles/r/x.yml is cut off"),
        (lambda data: data.replace(b'"KEY"', b'"KEX"'), "manifest.json is damaged"),
    ],
)
def test_harmed_member_is_named(harm, message, written, tmp_path):
    (tmp_path / "x.tar").write_bytes(harm(written.read_bytes()))
    with pytest.raises(Refused, match=message):
        bundle.extract(tmp_path / "x.tar", "el 9", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@given(st.floats(0, 1), st.booleans())
def test_any_cut_or_flipped_bit_is_refused_or_harmless(written, where, cut):
    data = bytearray(written.read_bytes())
    at = int(where * (len(data) - 1))
    data[at] ^= 1
    harmed = written.with_name("harmed.tar")
    harmed.write_bytes(data[:at] if cut else data)
    try:
        found = bundle.extract(harmed, "el 9", written.with_name("out"))
    except Refused as refusal:
        assert "harmed.tar" in str(refusal) or "cannot name" in str(refusal)
    else:
        assert found.read_bytes() == written.with_name("a.tar").read_bytes()
