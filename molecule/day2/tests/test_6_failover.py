"""A second controller joins a busy cluster, takes over, and leaves again."""

import pytest
from lab_site import eventually, lab, on, setting, sh

STATE = "/var/lib/slurm/slurmctld"
SHARE = "/shared/failover"
QUICK = {"SlurmctldTimeout": 10}


@pytest.fixture(scope="module")
def pair(site, hosts):
    lab("renew", hosts["spare"])
    return site.but({"slurm_controllers": [hosts["ctl"], hosts["spare"]]}, slurm_config=QUICK)


@pytest.fixture(scope="module")
def shared(hosts):
    """The site moves the state to shared storage, under the same path."""
    ctl, spare = hosts["ctl"], hosts["spare"]
    mount = f"mkdir -p {STATE} && mount --bind {SHARE} {STATE}"
    sh(ctl, f"systemctl stop slurmctld && rm -rf {SHARE} && cp -a {STATE} {SHARE} && {mount}")
    sh(ctl, "systemctl start slurmctld")
    sh(spare, mount)
    yield
    sh(spare, f"systemctl stop slurmctld && umount {STATE}")
    sh(ctl, f"systemctl stop slurmctld && umount {STATE} && rm -r {STATE} && mv {SHARE} {STATE}")
    sh(ctl, "systemctl start slurmctld")


def pings(machine):
    lines = sh(machine, "scontrol ping").splitlines()
    return [line.split()[-1] for line in lines if line.startswith("Slurmctld(")]


def test_controller_with_a_state_folder_of_its_own_is_refused(pair, hosts, jobs):
    before, config = jobs.snapshot(), sh(hosts["ctl"], "cat /etc/slurm/slurm.conf")
    said = pair.run(code=2).text
    assert f"{hosts['spare']}: {STATE} is not shared with {hosts['ctl']}" in said
    assert sh(hosts["ctl"], "cat /etc/slurm/slurm.conf") == config
    assert not on(hosts["spare"]).service("slurmctld").is_running
    assert ".weft-proof" not in sh(hosts["ctl"], f"ls -A {STATE}")
    jobs.assert_as(before)


@pytest.mark.usefixtures("shared")
def test_backup_joins_and_follows_a_change(pair, hosts, jobs):
    before = jobs.snapshot()
    pair.run()
    assert pings(hosts["c"]) == ["UP", "UP"]
    pair.but(slurm_config={**QUICK, "MinJobAge": 777}).run()
    jobs.assert_as(before)


@pytest.mark.usefixtures("shared")
def test_backup_schedules_when_the_primary_is_killed(hosts, jobs):
    ctl, c = hosts["ctl"], hosts["c"]
    before = jobs.snapshot()
    # The stop keeps systemd from starting it again.
    sh(ctl, "systemctl kill --signal=KILL slurmctld; systemctl stop slurmctld")
    eventually(lambda: on(c).run("timeout 5 squeue").rc, 0, 120)
    assert pings(c) == ["DOWN", "UP"]
    assert setting(c, "MinJobAge") == "777 sec"
    sh(c, "systemctl stop slurmd && rm -r /var/lib/slurm/slurmd/conf-cache && systemctl start slurmd")
    job = sh(c, f"sbatch --parsable --mem=50M -w {c} -o /dev/null --wrap 'srun true'")
    eventually(lambda: sh(c, f"sacct -nPX -j {job} -o State"), "COMPLETED", 120)
    jobs.assert_as(before)


@pytest.mark.usefixtures("shared")
def test_primary_returns_and_the_backup_leaves(site, pair, hosts, jobs):
    ctl, spare = hosts["ctl"], hosts["spare"]
    before = jobs.snapshot()
    pair.but(slurm_config={**QUICK, "MinJobAge": 777}).run()
    assert pings(ctl) == ["UP", "UP"]
    site.but({"spares": [spare]}).run()
    assert pings(hosts["c"]) == ["UP"]
    slurmctld = on(spare).service("slurmctld")
    assert (slurmctld.is_running, slurmctld.is_enabled) == (False, False)
    jobs.assert_as(before)
