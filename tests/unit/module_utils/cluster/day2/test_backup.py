import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2 import backup
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused

SETTINGS = {
    "backup_folder": "/var/backups/weft",
    "backup_copy_folder": "",
    "backup_local_folder": "",
    "backup_keep": 3,
    "backup_schedule": "daily",
}


def test_a_database_on_its_own_host_gets_its_own_archive(build):
    cluster = build(db=("db",), **SETTINGS)
    cluster.converge()
    hosts = backup.plan(cluster.view(), check=False)[0].shared["backup"]["hosts"]
    holds = {host: (entry["task"]["controller"], entry["task"]["database"]) for host, entry in hosts.items()}
    assert holds == {"db": (False, True), "ctl": (True, False)}
    with pytest.raises(Refused, match="db: holds the database, but did not answer"):
        backup.plan(cluster.view(down=["db"]), check=False)


def test_every_problem_comes_at_once(build):
    wrong = {"backup_folder": "here", "backup_copy_folder": "/etc/slurm/b", "backup_keep": 0}
    with pytest.raises(Refused) as caught:
        backup.plan(build(**{**SETTINGS, **wrong, "backup_schedule": "daily\\"}).view(), check=False)
    assert [problem.partition(":")[0] for problem in caught.value.problems] == [
        *wrong,
        "backup_schedule",
        "ctl",
    ]
