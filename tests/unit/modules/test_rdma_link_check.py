import json
import os
import subprocess
import sys
from pathlib import Path

COLLECTIONS = Path(__file__).parents[3] / "collections"


def run(root, errors=0, **arguments):
    port = root / "sys/class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True, exist_ok=True)
    for name, text in {
        "state": "4: ACTIVE",
        "rate": "56 Gb/sec (4X FDR)",
        "counters/symbol_error": errors,
    }.items():
        (port / name).write_text(f"{text}\n")
    path = root / "arguments.json"
    path.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"root": str(root), **arguments}}))
    done = subprocess.run(
        [sys.executable, "-m", "ansible_collections.weft.hpc.plugins.modules.rdma_link_check", str(path)],
        env={**os.environ, "PYTHONPATH": str(COLLECTIONS)},
        capture_output=True,
        check=False,
    )
    return json.loads(done.stdout)


def test_a_fault_fails_unless_told_not_to_and_ports_are_returned(tmp_path):
    failed = run(tmp_path, expect={"rate_gbps": 100})
    assert failed["failed"]
    assert failed["ports"][0]["problems"] == [failed["msg"]]
    passed = run(tmp_path, expect={"rate_gbps": 100}, fail=False)
    assert (passed.get("failed"), passed["changed"], passed["ports"]) == (None, False, failed["ports"])


def test_a_saved_tree_has_a_last_look_only_with_a_state_file(tmp_path):
    run(tmp_path)
    assert run(tmp_path, 500)["ports"][0]["ok"]
    state = tmp_path / "state.json"
    run(tmp_path, state_file=str(state), _ansible_check_mode=True)
    assert not state.exists()
    run(tmp_path, state_file=str(state))
    assert "rose by 500" in run(tmp_path, 500, state_file=str(state))["msg"]
