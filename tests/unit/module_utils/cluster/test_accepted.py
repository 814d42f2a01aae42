import json

import pytest

GPU = {"vendor": "nvidia", "type": "a100", "file": "/dev/nvidia0", "socket": 0}
FEWER = {"sockets": 1, "cores_per_socket": 8, "threads_per_core": 2, "cpus": 16}
LOSSES = [
    ({"memory_mib": 64000}, "64000 MiB of memory instead of 128616"),
    ({"cpu": FEWER}, "16 CPUs instead of 32"),
    ({"gpus": []}, "0 working GPUs instead of 1"),
    ({"gpus": [{**GPU, "file": None}]}, "0 working GPUs instead of 1"),
]

# Controllers in the field hold these. They are never to be edited: a new format gets a new sample.
NODES_1 = """{"format": 1, "hosts": {"n2": {
 "addresses": ["10.0.0.3"], "cgroups": "v2", "firewall": false, "hostname": "n2",
 "hardware": {"cpu": {"cores_per_socket": 4, "cpus": 8, "sockets": 2, "threads_per_core": 1},
  "gpus": [{"driver": "nvidia", "file": "/dev/nvidia0", "pci": "0000:17:00.0", "socket": 0,
            "type": "a100", "vendor": "nvidia"}],
  "memory_mib": 64000}}}}"""
APPLIED_1 = r"""{"configless": true, "format": 1, "files": {
 "slurm.conf": "ClusterName=cluster\nSlurmctldHost=ctl\nNodeName=n2 CPUs=8\n", "gres.conf": ""}}"""


@pytest.fixture
def gpu_cluster(cluster):
    cluster.surveys["n1"]["node"]["gpus"] = [GPU]
    cluster.converge()
    return cluster


def test_format_1_records_keep_opening(cluster):
    cluster.surveys["ctl"]["controller"].update(accepted=NODES_1, applied=APPLIED_1)
    node = cluster.conf(down=["n2"]).nodes["n2"]
    assert (node["cpus"], node["gres"]) == ("8", "gpu:a100:1")
    assert "NodeName=n2 CPUs=8" in cluster.plan().shared["previous"]


@pytest.mark.parametrize("record", ["accepted", "applied"])
@pytest.mark.parametrize(
    ("text", "said"),
    [("", "damaged"), ("[]", "damaged"), ('{"format": 1}', "damaged"), ('{"format": 2}', "newer Weft")],
)
def test_unreadable_record_is_never_taken_for_an_empty_one(running, record, text, said):
    running.surveys["ctl"]["controller"][record] = text
    assert said in running.refusal()


def test_second_run_plans_the_same_and_has_nothing_to_prepare_or_prove(cluster):
    first, second = cluster.converge(), cluster.plan()
    assert second.hosts == first.hosts
    for part in ("files", "accepted", "applied"):
        assert second.shared[part] == first.shared[part]
    assert (second.stages["prepare"], second.warnings, second.shared["silent"]) == ([], [], [])
    assert not second.shared["cluster"]["prove"]
    assert not second.shared["cluster"]["config_changes"]


@pytest.mark.parametrize("memory", [128600, 128700])
def test_memory_noise_after_a_reboot_changes_nothing(cluster, memory):
    first = cluster.converge()
    cluster.surveys["n1"]["node"]["memory_mib"] = memory
    assert cluster.plan().shared["accepted"] == first.shared["accepted"]
    assert int(cluster.conf().nodes["n1"]["realmemory"]) < 128600
    assert cluster.plan().warnings == []


@pytest.mark.parametrize(("loss", "said"), LOSSES)
def test_loss_is_drift_on_every_run_until_it_is_accepted(gpu_cluster, loss, said):
    before = gpu_cluster.plan().shared["files"]
    gpu_cluster.surveys["n1"]["node"].update(loss)
    for _ in range(2):
        made = gpu_cluster.converge()
        assert made.shared["files"] == before
        assert f"n1: has {said}" in "".join(made.warnings)
    gpu_cluster.settings["slurm_accept_hardware"] = True
    after = gpu_cluster.converge().shared["files"]
    gpu_cluster.settings["slurm_accept_hardware"] = False
    assert before != after == gpu_cluster.plan().shared["files"]
    assert "instead of" not in "".join(gpu_cluster.plan().warnings)


def test_gain_is_taken_even_beside_a_loss(running):
    running.surveys["n1"]["node"].update(memory_mib=256000, cpu=FEWER)
    node = running.conf().nodes["n1"]
    assert int(node["realmemory"]) > 240000
    assert node["cpus"] == "32"


def test_slurmd_that_would_not_come_back_without_its_gpu_is_left_running(gpu_cluster):
    gpu_cluster.surveys["n1"]["node"]["gpus"] = []
    assert gpu_cluster.plan().stages["slurmd"] == ["n2"]


def test_gpu_without_a_driver_is_reported_and_recorded(cluster):
    cluster.surveys["n1"]["node"]["gpus"] = [{**GPU, "file": None}]
    cluster.surveys["n1"]["warnings"] = ["a GPU has no driver"]
    made = cluster.converge()
    assert "n1: a GPU has no driver" in made.warnings
    assert len(json.loads(made.shared["accepted"]["content"])["hosts"]["n1"]["hardware"]["gpus"]) == 1
    cluster.surveys["n1"]["node"]["gpus"] = [GPU]
    assert cluster.conf().nodes["n1"]["gres"] == "gpu:a100:1"


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ("accepted", '{"format":1,"hosts":{"n1":{}}}'),
        ("accepted", '{"format":1,"hosts":{"n1":null}}'),
        ("applied", '{"format":1,"files":{}}'),
    ],
)
def test_record_damaged_inside_is_refused(running, record, text):
    running.surveys["ctl"]["controller"][record] = text
    assert "damaged" in running.refusal(down=["n1"])
