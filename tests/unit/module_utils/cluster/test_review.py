import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.review import go_back, to_verify

FAILED = {"slurmd": {"changed": False, "failed": True}}


@pytest.fixture
def changed(running):
    running.settings["slurm_config"] = {"SlurmdPort": 7000}
    return running


def review(cluster, outcomes):
    return go_back(cluster.view(), cluster.plan().shared["files"], outcomes)


def test_config_that_kills_a_slurmd_is_taken_back_everywhere(changed):
    before = changed.surveys["ctl"]["controller"]
    changed.add("n3", "slurm_compute")
    restore = review(changed, {"n1": FAILED})
    assert restore.shared["files"] == before["files"]
    assert restore.shared["applied"]["content"] == before["applied"]
    assert restore.shared["slurmctld"]["files"][0]["on_change"] == "restart"
    assert restore.stages["slurmd"] == ["n1", "n2"]


def test_config_stays_when_every_slurmd_came_back(changed):
    assert review(changed, {"n1": {"slurmd": {"changed": True, "failed": False}}}) is None


def test_new_or_damaged_node_does_not_condemn_the_config(changed):
    changed.add("n3", "slurm_compute")
    changed.surveys["n1"]["node"]["memory_mib"] = 1000
    assert review(changed, {"n1": FAILED, "n3": FAILED}) is None


def test_there_is_no_going_back_without_a_different_earlier_config(cluster, running):
    assert review(cluster, {"n1": FAILED}) is None
    assert review(running, {"n1": FAILED}) is None


def test_verification_skips_failed_and_down_nodes_and_excuses_drift(build):
    cluster = build(["n1", "n2", "n3", "n4"])
    cluster.converge()
    cluster.surveys["n2"]["node"]["memory_mib"] = 1000
    found = to_verify(cluster.view(down=["n4"]), {"n3": FAILED})
    assert found == {"nodes": "n[1-2]", "excused": "n2", "submit_hosts": "ctl"}


def test_verification_resolves_the_short_host_names_that_are_no_nodes(build):
    cluster = build(["n1", "n2", "n3.example.org"], login=["192.0.2.9"], db=["db"])
    for host, name in {"n1": "n1.example.org", "n2": "rack2", "192.0.2.9": "door.example.org"}.items():
        cluster.surveys[host]["hostname"] = name
    assert to_verify(cluster.view(), {})["submit_hosts"] == "ctl,door,n3,rack2"


def test_every_controller_has_a_probe_when_going_back(build):
    cluster = build(controllers=["a"], slurm_config={"StateSaveLocation": "/shared/slurm"})
    cluster.converge()
    cluster.add("b", "slurm_controllers")
    back = go_back(cluster.view(), cluster.plan().shared["files"], {"n1": {"slurmd": {"failed": True}}})
    assert set(back.shared["cluster"]["controllers"]) <= set(back.shared["cluster"]["answers"])
