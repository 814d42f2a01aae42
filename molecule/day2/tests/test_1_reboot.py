"""Draining, resuming and rebooting. The workload keeps a and b busy throughout, and c is free."""

import json
import subprocess
import threading

import pytest
from lab_site import CHECKOUT, eventually, lab, sh

WAITING = "weft-reboot: waiting for its jobs"
# apt then sees one folder alone, which has a newer slurmd and a newer made-up package.
UPDATES = r"""set -e; mkdir -p /var/tmp/updates/lists/partial; cd /var/tmp/updates; : > Packages
for p in weft-sample=1 weft-sample=2 slurmd=99; do
  mkdir -p $p/DEBIAN
  printf 'Package: %s\nVersion: %s\n' ${p%=*} ${p#*=} > $p/DEBIAN/control
  printf 'Architecture: all\nMaintainer: none\nDescription: none\n' >> $p/DEBIAN/control
  dpkg-deb --build $p $p.deb
  { cat $p/DEBIAN/control; stat -c 'Size: %s' $p.deb; echo Filename: ./$p.deb
    echo SHA256: $(sha256sum < $p.deb | cut -c-64); echo; } >> Packages
done
dpkg -i weft-sample=1.deb
echo "deb [trusted=yes] file:$PWD ./" > sources.list
echo "Dir::Etc::SourceList \"$PWD/sources.list\"; Dir::Etc::SourceParts \"/dev/null\";
Dir::State::Lists \"$PWD/lists\";" > /etc/apt/apt.conf.d/99updates"""


def drained(hosts):
    rows = sh(hosts["ctl"], "sinfo --noheader --Node --states=drain --format='%N|%E'").splitlines()
    return dict(row.split("|", 1) for row in rows)


def boot(machine):
    return sh(machine, "systemctl show --value --property=UserspaceTimestampMonotonic")


def play(site, name, *flags, code=0, **variables):
    return site.run("-e", json.dumps(variables), *flags, playbook=f"weft.hpc.{name}", code=code)


@pytest.fixture(autouse=True)
def no_job_is_harmed(jobs, hosts):
    before, failed = jobs.snapshot(), jobs.steps("failed")
    yield
    jobs.assert_as(before)
    assert (jobs.steps("failed"), drained(hosts)) == (failed, {})


@pytest.fixture(scope="module", autouse=True)
def firmware(site, hosts):
    """A container that reboots only stops, so this starts c again."""
    inside, ending, watchers = [CHECKOUT / "tools/lab", "exec", hosts["c"]], threading.Event(), []

    def watch():
        while not ending.is_set():
            watchers.append(subprocess.Popen([*inside, "cat"], stdin=subprocess.PIPE))
            watchers[-1].wait()
            if subprocess.run([*inside, "true"], stdin=subprocess.DEVNULL, check=False).returncode:
                lab("start", hosts["c"])

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    yield
    ending.set()
    for watcher in watchers:
        watcher.stdin.close()
    thread.join(60)


def test_drain_and_resume_leave_anothers_drain_alone(site, hosts):
    a, c, reason = hosts["a"], hosts["c"], 'new "BIOS"; $(id)'
    sh(hosts["ctl"], f"scontrol update NodeName={c} State=DRAIN Reason='bad DIMM'")
    play(site, "drain", drain_nodes=f"{a},{c}", drain_reason=reason)
    assert drained(hosts) == {a: reason, c: "bad DIMM"}

    assert "different reasons" in play(site, "resume", code=2, resume_nodes=[a, c]).text
    resumed = play(site, "resume", resume_nodes=[a, c], resume_reason=reason)
    assert f"Leave {c}: bad DIMM" in resumed.text
    assert drained(hosts) == {c: "bad DIMM"}
    sh(hosts["ctl"], f"scontrol update NodeName={c} State=RESUME")


def test_check_mode_prints_the_plan_and_stops(site):
    result = play(site, "reboot", "--check")
    assert "with at most 1 out at a time Wait for the jobs on" in result.text
    assert result.count("changed") == {}


def test_a_roll_waits_for_jobs_holds_the_lock_and_goes_on_after_a_kill(site, hosts):
    ctl, a, c = hosts["ctl"], hosts["a"], hosts["c"]
    before = {name: boot(name) for name in (a, c)}
    wait = "until rm /var/tmp/finish; do sleep 1; done"
    job = sh(ctl, f"sbatch --parsable --no-requeue --mem=100M -t 60 -w {c} -o /dev/null --wrap '{wait}'")

    def state():
        return sh(ctl, f"sacct -nXP -o State -j {job}")

    def meanwhile():
        assert "reboot.yml, started by" in play(site, "drain", code=2, drain_nodes=a, drain_reason="x").text
        # Its job ends first.
        assert drained(hosts) == {c: WAITING}

    eventually(state, "RUNNING")
    site.kill_at("Waiting for the jobs", meanwhile, "weft.hpc.reboot", ["-e", f"reboot_nodes={a},{c}"])
    assert (state(), boot(c)) == ("RUNNING", before[c])
    sh(c, "touch /var/tmp/finish")
    eventually(state, "COMPLETED")

    result = play(site, "reboot", code=2, reboot_nodes=[a, c], reboot_job_timeout=3)
    assert f"Rebooted: {c}" in result.text
    assert f"{a}: not rebooted, as it still had jobs" in result.text
    assert (boot(a) == before[a], boot(c) == before[c]) == (True, False)
    assert sh(ctl, f"srun --immediate=60 --mem=100M -w {c} hostname") == c


def test_a_node_that_fails_its_check_stays_drained_and_stops_the_roll(site, hosts):
    a, c, config = hosts["a"], hosts["c"], "/etc/weft/health.json"
    fault = '"mounts": [{"path": "/gone"}]'
    sh(c, f"""cp -p {config} {config}.good; sed -i 's|"mounts": \\[\\]|{fault}|' {config}""")
    try:
        result = play(site, "reboot", code=2, reboot_nodes=[a, c], reboot_check_timeout=8)
    finally:
        sh(c, f"mv {config}.good {config}")
    assert "The roll has stopped" in result.text
    assert drained(hosts) == {c: "weft-reboot: failed: /gone is not mounted"}
    sh(hosts["ctl"], f"scontrol update NodeName={c} State=RESUME")


def test_updates_spare_slurm_and_an_admins_drain_outlasts_the_reboot(site, hosts):
    c, versions = hosts["c"], "dpkg-query --show --showformat='${Version} ' slurmd weft-sample"
    sh(c, UPDATES)
    sh(hosts["ctl"], f"scontrol update NodeName={c} State=DRAIN Reason='bad DIMM'")
    before, slurm = boot(c), sh(c, versions).split()[0]
    try:
        play(site, "reboot", reboot_nodes=c, reboot_update=True)
        assert sh(c, versions).split() == [slurm, "2"]
    finally:
        sh(c, "rm -r /etc/apt/apt.conf.d/99updates /var/tmp/updates; dpkg --purge weft-sample")
    assert boot(c) != before
    assert drained(hosts) == {c: "bad DIMM"}
    sh(hosts["ctl"], f"scontrol update NodeName={c} State=RESUME")
