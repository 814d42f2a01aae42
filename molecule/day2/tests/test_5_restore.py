"""Backups, and a controller that is destroyed under running jobs and restored on a bare host."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from lab_site import eventually, lab, on, sh

FOLDER, COPIES = "/var/backups/weft", "/shared/backups"
RESTORE = {"playbook": "weft.hpc.restore"}
LUA = "/etc/slurm/site-notes.lua"


@dataclass
class Taken:
    archive: Path
    jobs: tuple
    # A job that started afterwards.
    late: str

    def arguments(self, *more):
        return [word for each in (f"restore_archive={self.archive}", *more) for word in ("-e", each)]


@pytest.fixture(scope="module")
def taken(site, jobs, hosts, tmp_path_factory):
    ctl, local = hosts["ctl"], tmp_path_factory.mktemp("backups") / "fetched"
    sh(ctl, f"rm -rf {FOLDER} {COPIES}; mkdir {COPIES}; echo '-- ours' > {LUA}")
    before = jobs.snapshot()
    site.but(backup_local_folder=str(local), backup_copy_folder=COPIES, backup_keep=2).run(
        playbook="weft.hpc.backup"
    )
    jobs.assert_as(before)
    late = sh(ctl, f"sbatch --parsable -J late --mem=50M -w {hosts['c']} -o /dev/null --wrap 'sleep 3000'")
    eventually(lambda: runs(hosts["c"], late), True)
    (archive,) = local.iterdir()
    yield Taken(archive, before, late)
    sh(ctl, f"rm -rf {LUA} {COPIES}; scancel --name=late")


def runs(node, job):
    return f"slurmstepd: [{job}." in sh(node, "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '")


def cluster_name(ctl):
    return sh(ctl, "sed -n 's/^ClusterName=//p' /etc/slurm/slurm.conf")


def test_a_backup_is_private_on_the_controller_on_the_mount_and_on_the_control_node(taken, hosts):
    name = taken.archive.name
    assert taken.archive.stat().st_mode & 0o777 == 0o600
    assert sh(hosts["ctl"], f"stat -c %U:%a {FOLDER}/{name} {COPIES}/{name}").split() == ["root:600"] * 2
    said = sh(hosts["ctl"], f"weft-backup --verify {COPIES}/{name}")
    assert "holds config, database, facts, keys, state" in said


def test_the_timer_keeps_only_the_newest_backups(taken, hosts):
    ctl = hosts["ctl"]
    assert sh(ctl, "systemctl is-active weft-backup.timer") == "active"
    sh(ctl, "systemctl start weft-backup.service && systemctl start weft-backup.service")
    kept = sh(ctl, f"ls {FOLDER}").split()
    assert len(kept) == 2
    assert taken.archive.name not in kept
    assert sh(ctl, f"ls {COPIES}").split() == kept


def test_a_dump_that_fails_halfway_leaves_the_database(taken, jobs, hosts):
    program = f"""
import gzip, pathlib, sys
sys.path.insert(0, "/usr/local/sbin/weft-backup")
from weft._backup import database
from weft._host.commands import run
dump = pathlib.Path("{FOLDER}/.half.gz")
dump.write_bytes(gzip.compress(b"DROP TABLE IF EXISTS user_table; CREATE TABLE a (b int); NONSENSE;"))
try:
    database.load(dump, "slurm_acct_db", run)
finally:
    dump.unlink()
"""
    tables = "mariadb -Ne 'SHOW DATABASES; SHOW TABLES FROM slurm_acct_db'"
    before = sh(hosts["ctl"], tables)
    assert "slurm_acct_db is as it was" in on(hosts["ctl"]).run(f"python3 -c {shlex.quote(program)}").stderr
    assert sh(hosts["ctl"], tables) == before
    jobs.assert_as(taken.jobs)


def test_a_damaged_archive_is_refused_before_anything_changes(taken, site, jobs, hosts, tmp_path):
    damaged = Path(shutil.copy(taken.archive, tmp_path))
    damaged.write_bytes(damaged.read_bytes().replace(b"ClusterName=", b"ClusterNane=", 1))
    consent = [f"restore_cluster_name={cluster_name(hosts['ctl'])}", "restore_lose_jobs=true"]
    run = site.unchanged(*taken.arguments(f"restore_archive={damaged}", *consent), code=2, **RESTORE)
    assert "does not match its checksum" in run.text
    jobs.assert_as(taken.jobs)


def test_check_mode_lists_the_jobs_that_would_be_killed_and_stops(taken, site, jobs, hosts):
    run = site.unchanged("--check", *taken.arguments(), **RESTORE)
    assert f"will be killed: {taken.late} of root on {hosts['c']} " in run.text
    assert f" {jobs.running} of root" not in run.text
    assert runs(hosts["c"], taken.late)
    jobs.assert_as(taken.jobs)


def test_a_destroyed_controller_comes_back_on_a_bare_host_with_its_jobs(taken, site, jobs, hosts):
    ctl = hosts["ctl"]
    consent = taken.arguments(f"restore_cluster_name={cluster_name(ctl)}", "restore_lose_jobs=true")
    key = sh(ctl, "sha256sum /etc/munge/munge.key")
    lab("renew", ctl)

    asked = site.unchanged(*taken.arguments(), code=2, **RESTORE).text
    assert f"will be killed: {taken.late} on {hosts['c']} " in asked
    assert "-e restore_cluster_name=" in asked
    assert "-e restore_lose_jobs=true" in asked

    site.kill_at("Put the controller's files back", arguments=consent, **RESTORE)
    assert "Run restore.yml again" in site.refused()
    site.run(*consent, **RESTORE)

    jobs.assert_as(taken.jobs)
    eventually(lambda: runs(hosts["c"], taken.late), False, 120)
    assert int(sh(ctl, "srun --immediate=60 printenv SLURM_JOB_ID")) > int(taken.late) + 1000
    assert sh(ctl, "sha256sum /etc/munge/munge.key") == key
    assert sh(ctl, f"cat {LUA}") == "-- ours"
