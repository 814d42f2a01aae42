import json
from dataclasses import replace

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster import paths
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2.restore import Backup, Restore
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2.restore_consent import Consent
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused

SETTINGS = {"restore_cluster_name": "", "restore_lose_jobs": False, "restore_skip_job_ids": 100}
JOB = {"name": "1", "user": "ann", "submitted": "5", "nodes": "n1"}


@pytest.fixture
def site(build):
    made = build(**SETTINGS, slurm_config={"ClusterName": "lab"})
    made.converge()
    made.surveys["n1"]["runs_jobs"] = True
    return made


@pytest.fixture
def backup(site):
    held = site.surveys["ctl"]["controller"]
    texts = {f"config/{name}": text for name, text in held["files"].items()}
    texts.update({"facts/nodes.json": held["accepted"], "facts/applied.json": held["applied"]})
    details = {"cluster": "lab", "slurm": "24.11.5", "jobs": {"1": JOB}, "holds_jobs": True}
    return Backup("b.tar", 0, ["state", "database"], {**details, "database": {"bytes": 9}}, texts, "a digest")


def destroy(site, successor="ctl"):
    del site.surveys["ctl"]
    site.add(successor)
    site.groups["slurm_controllers"] = [successor]
    site.system(successor, "debian", "13")
    site.surveys[successor].update(munge_key=None, addresses=["10.9.9.9"])


def plan(site, backup, **how):
    return Restore(site.view(**how), backup, backup).plan(None, 0)


def consent(site, backup, live=None, **steps):
    seen = {host: {"steps": found, "queue": None} for host, found in steps.items()}
    return Consent(Restore(site.view(), backup, backup), {"ctl": {"steps": [], "queue": live}, **seen})


def test_a_bare_controller_gets_packages_and_the_key_though_nodes_run_jobs(site, backup):
    destroy(site)
    assert "does not know" in site.refusal()
    made = plan(site, backup)
    assert "slurmctld" in made.hosts["ctl"]["packages"]
    assert made.shared["restore"]["steps"]["munge_key"]
    assert made.warnings == []


def test_a_controller_of_another_name_is_warned_about_on_old_releases(site, backup):
    destroy(site, "ctl2")
    assert plan(site, backup).warnings == []
    for host in site.surveys:
        site.install(host, "22.05")
    old = replace(backup, details={**backup.details, "slurm": "22.05.8"})
    assert "may report their end to ctl," in plan(site, old).warnings[0]


def test_a_key_that_was_rotated_since_stays(site, backup):
    assert not plan(site, replace(backup, munge_key="older")).shared["restore"]["steps"]["munge_key"]


def test_a_node_that_joined_since_stays_on_record(site, backup):
    site.add("n3", "slurm_compute")
    site.converge()
    facts = plan(site, backup, down=["n3"]).shared["restore"]["steps"]["facts"]
    assert "n3" in json.loads(facts[paths.ACCEPTED])["hosts"]


@pytest.mark.parametrize(
    ("details", "settings", "said"),
    [
        ({"cluster": "other"}, {}, "a backup of the cluster other"),
        ({"slurm": "23.11.1"}, {}, "has Slurm 24.11, and the backup is of 23.11"),
        ({}, {"slurm_partitions": [{"name": "new", "Nodes": "ALL"}]}, "Removing or renaming partition"),
        ({}, {"slurmdbd_config": {"StorageHost": "far", "StoragePass": "x"}}, "restore_database=false"),
        ({}, {"slurm_accounting": False}, "no host for slurmdbd"),
    ],
)
def test_a_backup_that_does_not_suit_the_inventory_is_refused(site, backup, details, settings, said):
    site.settings.update(settings)
    with pytest.raises(Refused, match=said):
        plan(site, replace(backup, details={**backup.details, **details}))


def test_a_limit_is_refused(site, backup):
    with pytest.raises(Refused, match="Run without it"):
        plan(site, backup, limit=["ctl"])


def test_with_no_terminal_both_variables_are_named(site, backup):
    with pytest.raises(Refused, match=r"(?s)restore_cluster_name.*restore_lose_jobs"):
        consent(site, backup, n1=["1"], n2=["2"]).obtain("lab", lambda _: None)


@pytest.mark.parametrize("answers", [["other"], [""], ["lab", "no"], ["lab", ""]])
def test_a_wrong_answer_stops_it(site, backup, answers):
    with pytest.raises(Refused, match="Nothing was changed"):
        consent(site, backup, n1=["1"], n2=["2"]).obtain("lab", lambda _: answers.pop(0))


def test_only_the_name_is_asked_when_no_job_is_lost_and_the_queue_is_looked_at_again(site, backup):
    answers, asking = ["lab"], consent(site, backup, {"1": JOB}, n1=["1"], n2=[])
    asking.obtain("lab", lambda _: answers.pop())
    assert asking.needs_recheck


def test_a_silent_node_may_have_jobs_to_lose(site, backup):
    assert consent(site, backup, n1=["1"]).loses_jobs
