import json
import os
import subprocess
import sys
from pathlib import Path

COLLECTIONS = Path(__file__).parents[3] / "collections"


def run(tmp_path, **arguments):
    path = tmp_path / "arguments.json"
    path.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
    done = subprocess.run(
        [sys.executable, "-m", "ansible_collections.weft.hpc.plugins.modules.slurm_conf", str(path)],
        env={**os.environ, "PYTHONPATH": str(COLLECTIONS)},
        capture_output=True,
        check=False,
    )
    return json.loads(done.stdout)


def test_version_may_be_a_float_and_warnings_are_shown(tmp_path):
    result = run(tmp_path, slurm_version=22.05, partitions=[{"name": "empty"}])
    assert result["changed"] is False
    assert "SlurmctldHost=localhost\n" in result["files"]["slurm.conf"]
    assert "CgroupAutomount=YES\n" in result["files"]["cgroup.conf"]
    assert "partition empty has no nodes" in str(result["warnings"])


def test_refusal_is_the_message(tmp_path):
    result = run(tmp_path, slurm_version="24.11.5", config={"SchedulerTyp": "x"})
    assert result["failed"]
    assert result["msg"].endswith("Did you mean SchedulerType?")
