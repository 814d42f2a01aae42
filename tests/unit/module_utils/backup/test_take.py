from dataclasses import replace

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._backup import archive, take
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result


def run(argv, **_):
    return Result(0, "slurm-wlm 24.11.5") if argv[-1] == "-V" else Result(1, err="no answer")


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setattr(take, "FACTS", ())
    monkeypatch.setattr(take.paths, "MUNGE_KEY", str(tmp_path / "munge.key"))
    monkeypatch.setattr(take.paths, "UNFINISHED", str(tmp_path / "unfinished"))
    for name in ("etc", "state", "out", "unfinished", "mount"):
        (tmp_path / name).mkdir()
    (tmp_path / "etc/slurm.conf").write_text(f"StateSaveLocation={tmp_path}/state\n")
    (tmp_path / "state/job_state").write_text("x")
    return take.Task("lab", "ctl", str(tmp_path / "etc"), True, False, str(tmp_path / "out"), "", 2)


def test_only_this_hosts_oldest_archives_are_removed(task, tmp_path):
    others = {"lab-ctl-2-20200101T000000Z.tar", "lab-ctl-keep.tar", "lab-ctl-20200102T000000Z.tar"}
    for name in (*others, "lab-ctl-20200101T000000Z.tar"):
        (tmp_path / "out" / name).touch()
    path = take.take(task, run)
    assert {each.name for each in path.parent.glob("*.tar")} == {*others, path.name}
    assert archive.verify(path)["details"]["jobs"] is None


def test_a_backup_that_fails_removes_nothing(task, tmp_path):
    (tmp_path / "out/lab-ctl-20200101T000000Z.tar").touch()
    (tmp_path / "state/job_state").unlink()
    with pytest.raises(Refused, match="no job_state"):
        take.take(replace(task, keep=1), run)
    assert {each.name for each in (tmp_path / "out").iterdir()} == {".lock", "lab-ctl-20200101T000000Z.tar"}


def test_storage_that_is_not_mounted_fails_the_copy_but_not_the_archive(task, tmp_path):
    with pytest.raises(Refused, match=r"(?s)was not copied.*Is its storage mounted"):
        take.take(replace(task, copy_folder=str(tmp_path / "mount")), run)
    assert len(list((tmp_path / "out").glob("*.tar"))) == 1


def test_no_backup_is_taken_of_half_a_restore(task, tmp_path):
    (tmp_path / "unfinished/restore.json").touch()
    with pytest.raises(Refused, match="until the restore is finished"):
        take.take(task, run)
