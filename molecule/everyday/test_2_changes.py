"""Changes and accidents, each with one job running throughout."""

import base64
import os

import pytest
from lab_site import eventually, lab, on, setting, sh, starts, states

# `sleep` survives anything, so this job keeps launching steps on both of its nodes.
LOOP = "while :; do timeout 20 srun --overlap -N2 true && echo ok || echo failed; sleep 2; done"
WITH_N4 = {"slurm_compute": ["n1", "n2", "n3", "n4"]}


@pytest.fixture(scope="module")
def job_id(alice):
    number = sh("ctl", f"{alice} sbatch --parsable --no-requeue -w n1,n2 -N2 -o steps.log --wrap '{LOOP}'")
    eventually(lambda: sh("ctl", f"squeue -ho %T -j {number}"), "RUNNING")
    yield number
    sh("ctl", f"scancel {number}")
    eventually(lambda: sh("ctl", "squeue -h"), "")


@pytest.fixture(autouse=True)
def job_lives(job_id):
    def steps():
        return int(sh("n1", "grep -c ^ok /tmp/steps.log || true") or 0)

    shown = f"squeue -h -j {job_id} -o '%T %S %N %P'"
    before = sh("ctl", shown)
    yield
    assert sh("ctl", shown) == before
    done = steps()
    eventually(lambda: steps() > done, True)


def config():
    return sh("ctl", "cat /etc/slurm/*.conf | sha256sum")


def test_typo_is_refused_before_any_write(site):
    before = config()
    said = site.but(slurm_config={"SchedulerTyp": "sched/builtin"}).refused()
    assert "slurm_config.SchedulerTyp" in said
    assert "Did you mean SchedulerType?" in said
    assert config() == before


def test_renaming_the_partition_of_a_job_is_refused(site, job_id):
    said = site.but(slurm_partitions=[{"name": "main", "Nodes": "ALL"}]).refused()
    assert "batch" in said
    assert job_id in said
    site.unchanged()


def test_removing_a_busy_node_or_changing_the_select_plugin_is_refused(site):
    said = site.but({"slurm_compute": ["n1", "n3"]}, slurm_config={"SelectType": "select/linear"}).refused()
    assert "SelectType" in said
    assert "n2" in said


def test_bare_controller_is_not_put_over_nodes_with_jobs(site):
    said = site.but({"slurm_controllers": ["n4"]}).refused()
    assert "runs jobs that the controller n4 does not know" in said


def test_plain_change_is_previewed_truly_and_needs_no_restart(site):
    changed = site.but(slurm_config={"minjobage": 777})
    before, processes = config(), (starts("ctl", "slurmctld"), starts("n1", "slurmd"))
    preview = changed.run("--check", "--diff")
    assert "+MinJobAge=777" in preview.output
    assert config() == before
    assert changed.run().count("changed") == preview.count("changed")
    assert setting("n5", "MinJobAge") == "777 sec"
    assert "MinJobAge=777" in sh("n1", "cat /run/slurm/conf/slurm.conf")
    assert (starts("ctl", "slurmctld"), starts("n1", "slurmd")) == processes


def test_previous_config_returns_when_slurmctld_dies_of_the_new_one(site):
    before = config()
    # The throwaway slurmctld has a network of its own, where nothing holds this port.
    sh("ctl", "systemd-run --collect --unit=squatter python3 -m http.server -d /nonexistent 6900")
    eventually(lambda: bool(sh("ctl", "ss -Hltn sport = 6900")), True)
    said = site.but(slurm_config={"SlurmctldPort": 6900}).run(code=2).text
    sh("ctl", "systemctl stop squatter")
    assert "Address already in use" in said
    assert "The previous files are back" in said
    assert config() == before
    assert setting("ctl", "HASH_VAL") == "Match"


def test_previous_config_returns_everywhere_when_slurmd_dies_of_the_new_one(site):
    before = config()
    said = site.but(slurm_cgroup_config={"CgroupMountpoint": "/proc/nowhere"}).run(code=2).text
    assert "/proc/nowhere" in said
    assert "put back on its previous config" in said
    assert config() == before
    assert all(on(node).service("slurmd").is_running for node in ("n1", "n2", "n3"))
    assert sh("ctl", "srun --immediate=30 -w n3 hostname") == "n3"


def test_limit_adds_a_node_and_drops_none(site):
    grown = site.but(WITH_N4)
    assert set(grown.run("--limit", "n4").count("changed")) == {"n4"}
    assert sorted(states()) == ["n1", "n2", "n3", "n4"]
    assert sorted(sh("ctl", "srun --immediate=30 -w n3,n4 -N2 hostname").split()) == ["n3", "n4"]
    before = config()
    grown.run()
    grown.unchanged("--limit", "n2")
    assert config() == before


def test_node_that_is_down_stays_in_the_cluster_and_boots_into_the_current_config(site):
    changed = site.but(WITH_N4, slurm_config={"MinJobAge": 888})
    lab("stop", "n3")
    try:
        result = changed.run(code=4)
    finally:
        lab("start", "n3")
    assert result.count("unreachable") == {"n3": 1}
    assert result.count("failed") == {}
    assert "MinJobAge=888" in sh("n4", "cat /run/slurm/conf/slurm.conf")
    eventually(lambda: "MinJobAge=888" in on("n3").run("cat /run/slurm/conf/slurm.conf").stdout, True)
    eventually(lambda: states()["n3"], "idle", 120)
    changed.unchanged()


def test_run_killed_before_the_nodes_have_restarted_is_finished_by_the_next(site):
    changed = site.but(WITH_N4, slurm_config={"SlurmdPidFile": "/run/slurmd-moved.pid"})
    before = starts("n1", "slurmd")
    changed.kill_at("PLAY [Run the compute nodes]")
    assert starts("n1", "slurmd") == before
    changed.run()
    assert starts("n1", "slurmd") != before
    changed.unchanged()


def test_run_killed_between_a_file_and_its_reload_is_finished_by_the_next(site):
    changed = site.but(WITH_N4, slurm_config={"MinJobAge": 999})
    # This scontrol kills the module that asks it to reconfigure, as a power cut would.
    trap = '#!/bin/sh\\n[ "$1" = reconfigure ] && kill -9 $PPID && exit\\nexec /usr/bin/scontrol "$@"\\n'
    site.but(WITH_N4).run()
    sh("ctl", f"printf '{trap}' > /usr/local/bin/scontrol && chmod +x /usr/local/bin/scontrol")
    try:
        changed.run(code=2)
    finally:
        sh("ctl", "rm /usr/local/bin/scontrol")
    assert "MinJobAge=999" in sh("ctl", "cat /etc/slurm/slurm.conf")
    assert setting("ctl", "MinJobAge") != "999 sec"
    changed.run()
    assert setting("n1", "MinJobAge") == "999 sec"


def test_drift_is_mended(site):
    grown = site.but(WITH_N4, slurm_config={"MinJobAge": 999})
    before = config()
    sh("ctl", "echo 'Nonsense here' >> /etc/slurm/slurm.conf && systemctl stop slurmdbd")
    sh("n1", "systemctl stop slurmd")
    sh("n3", "head -c 64 /dev/urandom > /etc/munge/munge.key && systemctl restart munge")
    sh("n4", "apt-get remove -qy slurmd")
    assert "slurmd does not answer" in grown.run(playbook="weft.hpc.verify", code=2).text
    grown.run()
    assert config() == before
    assert "Nonsense here" in sh("ctl", "cat /var/lib/weft/replaced/etc/slurm/slurm.conf.*")
    assert "n[3-4]" in grown.run(playbook="weft.hpc.verify").text


def test_new_munge_key_and_password_take_effect_and_show_nowhere(site, tmp_path):
    key, password = os.urandom(128), "it's-a-$ecret;" + os.urandom(8).hex()
    (tmp_path / "munge.key").write_bytes(key)
    secrets = [
        base64.b64encode(key).decode()[:40],
        sh("ctl", "base64 -w0 /etc/munge/munge.key")[:40],
        sh("ctl", "sed -n 's/^StoragePass=//p' /etc/slurm/slurmdbd.conf"),
        password[-16:],
        base64.b64encode(password.encode()).decode()[:30],
    ]
    rekeyed = site.but(WITH_N4, slurm_munge_key="munge.key", slurmdbd_config={"StoragePass": password})
    assert "the munge key changes" in rekeyed.refused("--limit", "n1")
    output = rekeyed.run("-vvv", "--diff").output
    output += sh("ctl", "journalctl; ps -ef") + sh("n1", "journalctl; ps -ef")
    assert [secret for secret in secrets if secret in output] == []
    assert on("n2").file("/etc/munge/munge.key").content == key
    sh("n2", f"echo {sh('n1', 'munge -n')} | unmunge")
    rekeyed.unchanged()


def test_accounting_outlives_a_failed_change_of_its_password(site):
    def logs_in(password):
        return on("ctl").run("MYSQL_PWD=%s mariadb --user=slurm --execute='SELECT 1'", password).succeeded

    old, new = sh("ctl", "sed -n 's/^StoragePass=//p' /etc/slurm/slurmdbd.conf"), "the-next-password"
    broken = site.but(WITH_N4, slurmdbd_config={"StoragePass": new, "PluginDir": "/usr/share"})
    assert "The previous files are back, and slurmdbd runs" in broken.run(code=2).text
    assert sh("ctl", "sacctmgr --noheader --parsable2 show user root format=user") == "root"
    assert (logs_in(old), logs_in(new)) == (True, True)

    mended = site.but(WITH_N4, slurmdbd_config={"StoragePass": new})
    assert "revoke the old password of slurm" in mended.run("--check", "--diff").text
    assert logs_in(old)
    mended.run()
    assert (logs_in(old), logs_in(new)) == (False, True)
