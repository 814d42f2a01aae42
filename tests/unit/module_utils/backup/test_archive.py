import io
import json
import os
import shutil
import tarfile

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._backup import archive
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.files import sha256


@pytest.fixture
def made(tmp_path):
    config = tmp_path / "config"
    (config / "prolog.d").mkdir(parents=True)
    (config / "slurm.conf").write_text("ClusterName=a\n")
    (config / "prolog.d/ü b").write_text("#!/bin/sh\n")
    (config / "prolog.d/ü b").chmod(0o750)
    (config / "link").symlink_to("slurm.conf")
    os.link(config / "slurm.conf", config / "twin")
    (tmp_path / "munge.key").write_bytes(b"\0key")
    path = tmp_path / "out/backup.tar"
    archive.create(path, {"config": config, "keys": tmp_path / "munge.key"}, {"cluster": "a"})
    return path


def sealed(path, manifest, **members):
    text = json.dumps(manifest).encode()
    with tarfile.open(path, "w") as tar:
        for name, data in {**members, archive.MANIFEST: text, archive.SEAL: sha256(text).encode()}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def test_what_was_packed_comes_back_with_its_modes_and_links(made, tmp_path):
    assert archive.verify(made)["details"] == {"cluster": "a"}
    back = archive.extract(made, "config", tmp_path / "back")
    assert (back / "twin").read_text() == (back / "link").read_text() == "ClusterName=a\n"
    assert (back / "link").is_symlink()
    assert (back / "prolog.d/ü b").stat().st_mode & 0o777 == 0o750
    assert archive.read(made, ["keys/munge.key", "keys/none"]) == {"keys/munge.key": b"\0key"}


def test_an_archive_is_private(made):
    assert (made.stat().st_mode & 0o777, made.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: data.replace(b"ClusterName=a", b"ClusterName=b", 1),
        lambda data: data.replace(b'"cluster": "a"', b'"cluster": "b"'),
        lambda data: data.replace(b"config/twin", b"config/twim", 1),
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: b"no archive",
    ],
)
def test_damage_is_refused(made, harm):
    made.write_bytes(harm(made.read_bytes()))
    with pytest.raises(Refused, match="is damaged"):
        archive.verify(made)


def test_a_newer_format_is_named(tmp_path):
    with pytest.raises(Refused, match="format 2, from a newer Weft"):
        archive.verify(sealed(tmp_path / "a.tar", {"format": 2}))


def test_a_name_that_leads_out_of_the_folder_is_refused(tmp_path):
    manifest = {"format": 1, "parts": ["a"], "files": {"a/../b": {"sha256": sha256(b"")}}}
    with pytest.raises(Refused, match="leads out"):
        archive.extract(sealed(tmp_path / "a.tar", manifest, **{"a/../b": b""}), "a", tmp_path / "out")


def test_a_missing_part_is_named(made, tmp_path):
    with pytest.raises(Refused, match="holds no state, only config, keys"):
        archive.extract(made, "state", tmp_path / "back")


def test_a_disk_is_never_filled(made, monkeypatch):
    usage = shutil.disk_usage(made)._replace(free=1 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(Refused, match=r"1\.0 MiB free"):
        archive.create(made.with_name("more.tar"), {"old": made}, {})
    assert list(made.parent.iterdir()) == [made]
