import getpass

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._backup import state
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused

HEADER = b"\0\0\0\x11PROTOCOL_VERSION\0\x2a\0" + (1_700_000_000).to_bytes(8, "big") + (7).to_bytes(4, "big")


@pytest.fixture
def live(tmp_path):
    folder = tmp_path / "live"
    for name in ("hash.3/job.3/script", "node_state", "cred_state", "mail/root"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "job_state").write_bytes(HEADER + b"jobs")
    (folder / "clustername").write_text("lab|1234")
    return folder


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_only_slurmctlds_own_files_are_copied(live, tmp_path):
    (live / "job_state.new").write_text("half")
    (live / "link").symlink_to(live / "mail/root")
    copied = state.copy(live, tmp_path / "copy")
    assert names(copied) == {"hash.3/job.3/script", "node_state", "job_state", "clustername"}


def test_a_folder_with_no_state_is_no_backup(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(Refused, match="holds no job_state"):
        state.copy(tmp_path / "empty", tmp_path / "copy")


def test_the_old_state_is_kept_aside_and_others_files_stay(live, tmp_path):
    copied = state.copy(live, tmp_path / "copy")
    (live / "resv_state").write_text("newer")
    aside = state.put(copied, live, getpass.getuser())
    assert (aside / "resv_state").read_text() == "newer"
    assert {name for name in names(live) if aside.name not in name} == {
        *names(copied),
        "cred_state",
        "mail/root",
    }
    assert state.put(copied, live, getpass.getuser()) != aside


def test_job_ids_only_move_up(live):
    assert state.skip_job_ids(live, 5000)
    assert state.skip_job_ids(live, 10)
    assert state.next_job_id(live) == 5000
    assert (live / "job_state").read_bytes().endswith(b"\x13\x88jobs")


def test_a_header_of_another_layout_is_left_alone(live):
    other = HEADER.replace(b"\x2a\0", b"\x2a\0\1\1\1\1")
    (live / "job_state").write_bytes(other)
    assert not state.skip_job_ids(live, 5000)
    assert (live / "job_state").read_bytes() == other


def test_the_cluster_keeps_its_name_without_its_id(live):
    state.forget_cluster_id(live)
    assert (live / "clustername").read_text() == "lab"
