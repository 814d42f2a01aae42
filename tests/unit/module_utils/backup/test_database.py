"""With scripts for MariaDB's clients. The scenario day2 has the real ones."""

import gzip
import os

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._backup import database
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result


@pytest.fixture
def dump(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "slurmdbd.conf").write_text('StorageUser=slurm\nStoragePass=se"cret\nStorageLoc=acct\n')

    def with_script(script):
        for name in ("mariadb", "mariadb-dump"):
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        database.dump(tmp_path / "slurmdbd.conf", tmp_path / "out/dump.gz", lambda *_, **__: Result(0, "1\n"))
        return gzip.decompress((tmp_path / "out/dump.gz").read_bytes()).decode()

    return with_script


def test_the_password_travels_in_a_private_file(dump):
    arguments, mode, *options = dump('echo "$@"; stat -c %a "${1#*=}"; cat "${1#*=}"').splitlines()
    assert "cret" not in arguments
    assert mode == "600"
    assert 'password="se\\"cret"' in options


def test_a_dump_that_fails_leaves_no_file(dump, tmp_path):
    with pytest.raises(Refused, match="mariadb-dump failed: Lost connection"):
        dump("echo half; echo Lost connection >&2; exit 2")
    assert list((tmp_path / "out").iterdir()) == []


def test_a_dump_that_stalls_is_ended(dump, monkeypatch):
    monkeypatch.setattr(database, "STALLED_SECONDS", 0.1)
    with pytest.raises(Refused, match="made no progress"):
        dump("exec sleep 600")
