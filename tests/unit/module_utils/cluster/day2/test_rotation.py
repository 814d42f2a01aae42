import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2 import rotation, unfinished
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.files import sha256

SEEN = {"partitions": {"all": "UP", "shut": "DOWN"}, "absent": {}}
KEY = b"k" * 32


def obstacles(cluster, **how):
    return "\n".join(rotation.obstacles(cluster.view(**how)))


def test_controller_switches_last_and_only_running_partitions_pause(running):
    assert obstacles(running) == ""
    made, lines = rotation.plan(running.view(), None, SEEN)
    assert (made.stages["followers"], made.stages["leader"]) == (["n1", "n2"], ["ctl"])
    assert lines[1].endswith(": all.")


def test_limit_and_a_foreign_key_are_refused_together(running):
    running.settings["slurm_configure_munge"] = False
    said = obstacles(running, limit=["ctl", "n1"])
    assert "--limit leaves out n2" in said
    assert "slurm_configure_munge" in said


def test_cluster_that_is_not_set_up_is_refused(cluster):
    assert "Run site.yml first" in obstacles(cluster)


def test_database_host_must_be_reached(build):
    cluster = build(db=["db"])
    cluster.converge()
    assert obstacles(cluster, down=["db"]).startswith("db: was not reached")


def test_outside_slurmdbd_needs_a_key_that_the_admin_holds(build):
    cluster = build(slurm_config={"AccountingStorageHost": "elsewhere"})
    cluster.converge()
    assert "would be cut off" in obstacles(cluster)
    cluster.settings["slurm_munge_key"] = "munge.key"
    assert obstacles(cluster) == ""
    assert "give it the key" in rotation.plan(cluster.view(), KEY, SEEN)[1][-1]


def test_unreachable_node_with_jobs_stops_a_new_rotation_but_not_a_begun_one(running):
    seen = {**SEEN, "absent": {"n2": ["7"]}}
    with pytest.raises(Refused, match=r"n2: .* would lose job 7"):
        rotation.plan(running.view(down=["n2"]), None, seen)
    mark = unfinished.file("rotate_key", "Again.", partitions={"gpu": "UP"})
    running.surveys["ctl"]["controller"]["unfinished"]["rotate_key"] = mark["content"]
    made, lines = rotation.plan(running.view(down=["n2"]), None, seen)
    assert "would lose job 7" in made.warnings[0]
    assert "gpu, all" in lines[2]


def test_given_key_that_is_in_use_pauses_nothing(running):
    running.surveys["ctl"]["munge_key"] = sha256(KEY)
    made, _ = rotation.plan(running.view(), KEY, SEEN)
    assert not made.shared["rotation"]["begins"]
    assert "staging" not in made.stages


def test_the_running_config_decides_which_key_is_replaced(running):
    running.settings["slurm_config"] = {"AuthType": "auth/slurm"}
    assert "jwks" not in rotation.plan(running.view(), None, SEEN)[0].stages
    running.converge()
    made, _ = rotation.plan(running.view(), None, SEEN)
    assert made.stages["jwks"] == ["ctl", "n1", "n2"]
    assert not made.shared["rotation"]["pause"]


def test_gap_allows_for_a_wrong_clock_and_names_the_late():
    calls = {"ctl": {"clock": [-0.1, 1]}, "n1": {"clock": [60, 61]}, "n2": {"clock": [-0.1, 1]}}
    said = rotation.gap(calls, {"ctl": [100, 100.2], "n1": [160.1, 160.5], "n2": "went back"})
    assert said == "The gap between the two keys was 0.50 s. n2 missed the moment, so for them it was longer."


def test_lead_grows_with_the_cluster_but_not_with_a_wait():
    calls = {"a": {"sent": 0, "received": 31, "waited": 30}, "b": {"sent": 31, "received": 130, "waited": 0}}
    assert rotation.lead(calls) == 205
