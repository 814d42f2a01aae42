import json

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._programs.health import config, main
from ansible_collections.weft.hpc.plugins.module_utils._programs.health.drains import Drains

PORT = "sys/class/infiniband/mlx5_0/ports/1"
GPU = "proc/driver/nvidia/gpus/0000:17:00.0/information"
HEALTHY = {
    "proc/cpuinfo": "processor : 0",
    "proc/meminfo": f"MemTotal: {63_900 * 1024} kB",
    GPU: "Model: NVIDIA A100\nDevice Minor: 0",
    f"{PORT}/state": "4: ACTIVE",
    f"{PORT}/phys_state": "5: LinkUp",
    f"{PORT}/rate": "100 Gb/sec (4X EDR)",
    f"{PORT}/link_layer": "InfiniBand",
    f"{PORT}/counters/symbol_error": "0",
}
CONFIG = config.Config("n1", 20, 64_000, 62_720, 1, {"expect_ports": {"mlx5_0/1": {"width": "4X"}}})


@pytest.fixture
def look(tmp_path, controller):
    (tmp_path / "state").mkdir()

    def attend(changes=(), dry_run=False):
        for name, text in {**HEALTHY, **dict(changes)}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        drains = Drains("n1", 20, controller, dry_run, lambda _: None)
        return main.attend(CONFIG, Tree(tmp_path), tmp_path / "state", drains)

    return attend


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"proc/meminfo": f"MemTotal: {48_000 * 1024} kB"}, "48000 MiB of memory instead of 64000"),
        ({GPU: ""}, "0 of 1 GPUs work"),
        ({f"{PORT}/rate": "25 Gb/sec (1X EDR)"}, "mlx5_0/1: runs at 1X, expected 4X"),
    ],
)
def test_a_node_is_drained_while_it_has_a_fault(look, controller, changes, reason):
    assert [look(), look(changes)] == [main.HEALTHY, main.FAULTY]
    assert controller.drained["n1"].startswith(f"weft-health: {reason}")
    assert look() == main.HEALTHY
    assert controller.drained == {}


def test_a_healthy_node_asks_once_after_a_boot_and_never_again(look, controller):
    controller.nodes["n1"] = ({"IDLE", "DRAIN"}, "weft-health: from before the boot")
    look()
    assert controller.drained == {}
    controller.calls.clear()
    look()
    assert controller.calls == []


def test_a_node_that_was_down_is_resumed_once_it_is_back(look, controller):
    controller.nodes["n1"] = ({"DOWN", "DRAIN"}, "weft-health: x : Not responding")
    look()
    controller.nodes["n1"][0].remove("DOWN")
    look()
    assert controller.drained == {}


def test_a_check_without_a_verdict_neither_drains_nor_resumes(look, controller):
    assert look({"proc/meminfo": ""}) == main.UNDECIDED
    assert controller.calls == []


def test_a_dry_run_tells_and_changes_nothing(look, controller, tmp_path, capfd):
    look({GPU: ""}, dry_run=True)
    assert "FAULT    0 of 1 GPUs work\nn1 would be drained.\n" in capfd.readouterr().out
    controller.nodes["n1"] = ({"IDLE", "DRAIN"}, "weft-health: x")
    look(dry_run=True)
    assert "n1 would be resumed." in capfd.readouterr().out
    assert controller.updates == list((tmp_path / "state").iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2}', "newer Weft"),
        (CONFIG.text()[:40], "damaged"),
        ("[]", "damaged"),
        (json.dumps({**json.loads(CONFIG.text()), "gpus": "4"}), "damaged"),
        (json.dumps({**json.loads(CONFIG.text()), "mounts": ["/home"]}), "damaged"),
    ],
)
def test_a_bad_config_is_refused_in_words(tmp_path, text, message):
    (tmp_path / "health.json").write_text(text)
    with pytest.raises(Refused, match=message):
        config.load(tmp_path / "health.json")
