import itertools
import os
import pwd
import shutil

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.shared_state import Proof
from ansible_collections.weft.hpc.plugins.module_utils._slurm.trial_job import Clock

ME = pwd.getpwuid(os.geteuid()).pw_name
CLOCK = Clock(itertools.count().__next__, lambda _: None)


def test_shared_folder_passes_and_is_left_clean(tmp_path):
    proof = Proof(tmp_path / "state", ME, "1")
    for host in "ab":
        proof.write(host, claim=True)
    proof.read("a", ["a", "b"], CLOCK)
    proof.clear()
    assert list(proof.folder.iterdir()) == []


def test_copy_of_a_folder_that_once_passed_is_refused(tmp_path):
    for host in "ab":
        Proof(tmp_path / "a", ME, "1").write(host, claim=True)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    for host in "ab":
        Proof(tmp_path / host, ME, "2").write(host, claim=True)
    with pytest.raises(Refused, match="is not shared with a:"):
        Proof(tmp_path / "b", ME, "2").read("b", ["a", "b"], CLOCK)


def test_folder_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Refused, match=f"b: the user {ME} cannot write in"):
        Proof(tmp_path / "file/state", ME, "1").write("b", claim=True)
