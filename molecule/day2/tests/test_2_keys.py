"""Replacing the munge key and the key of auth/slurm under running jobs."""

import json
import re

from lab_site import Site, eventually, lab, sh
from workload import Workload

ROTATE = {"playbook": "weft.hpc.rotate_key"}


def munge_key(machine):
    return sh(machine, "base64 -w0 /etc/munge/munge.key")


def partitions(controller):
    return dict(line.split() for line in sh(controller, "sinfo --all -h -o '%R %a'").splitlines())


def test_interrupted_rotation_is_finished_and_a_node_that_was_off_rejoins(site, hosts, jobs):
    ctl, a, b, off = (hosts[name] for name in ("ctl", "a", "b", "c"))
    sh(ctl, "scontrol delete PartitionName=shut; scontrol create PartitionName=shut State=DOWN")
    before, states, old = jobs.snapshot(), partitions(ctl), munge_key(ctl)
    assert "Replace the munge key on" in site.unchanged("--check", **ROTATE).text

    site.kill_at("Fix the moment of the switch", **ROTATE)
    assert set(partitions(ctl).values()) == {"down"}
    assert "Run rotate_key.yml again" in site.refused()

    failed = jobs.steps("failed")
    lab("stop", off)
    try:
        done = site.run("-vvv", "--diff", code=4, **ROTATE)
        assert "missed a new key" in sh(ctl, f"sinfo -h -n {off} -o %E")
    finally:
        lab("start", off)
    new = munge_key(ctl)
    assert munge_key(a) == munge_key(b) == new != old
    sh(b, f"echo {sh(a, 'munge -n')} | unmunge")
    assert new[:40] not in done.output + sh(ctl, "journalctl -n 2000") + sh(a, "journalctl -n 2000")
    assert re.search(r"The gap between the two keys was [\d.]+ s\.$", done.output, re.M)
    assert partitions(ctl) == states
    sh(ctl, "scontrol delete PartitionName=shut")
    jobs.assert_as(before)
    print("Steps that failed:", jobs.steps("failed") - failed)
    # The loop pauses for a second after each step.
    assert jobs.steps("failed") - failed <= 1 + float(re.search(r"two keys was ([\d.]+)", done.output)[1])

    assert munge_key(off) == old
    assert set(site.run().count("changed")) == {ctl, off}
    assert sh(ctl, f"srun --immediate=60 -w {off} hostname") == off
    jobs.assert_as(before)


def test_key_of_auth_slurm_is_replaced_and_no_step_is_rejected(hosts, tmp_path):
    ctl, node = hosts["spare"], hosts["other"]
    lab("renew", ctl, node)
    groups = {"slurm_controllers": [ctl], "slurm_compute": [ctl, node]}
    own = Site(tmp_path, groups, slurm_config={"AuthType": "auth/slurm"})
    own.run()

    def keys():
        (here,) = json.loads(sh(ctl, "cat /etc/slurm/slurm.jwks"))["keys"]
        assert json.loads(sh(node, "cat /etc/slurm/auth/slurm.jwks"))["keys"] == [here]
        return here["k"]

    for machine in (ctl, node):
        sh(machine, "systemctl stop munge")
    jobs = Workload(ctl, (ctl, node)).start()
    try:
        before, old = jobs.snapshot(), keys()
        own.kill_at("Take the first controller to step 2", **ROTATE)
        done = own.run("-vvv", "--diff", **ROTATE)
        assert keys() != old
        assert keys()[:40] not in done.output
        jobs.assert_as(before)
        # After any reconfigure srun may wait minutes to ask again, which the loop takes for a failure.
        log = sh(ctl, "cat /var/tmp/steps.log")
        assert log.count("\nfailed ") == log.count("Cancelled pending job step with signal 15"), log

        # Only a daemon that starts now is sure to know no other key than the new one.
        sh(node, "systemctl restart slurmd")
        eventually(lambda: "is UP" in sh(node, "scontrol ping || true"), True)
        for machine in (ctl, node):
            sh(machine, "systemctl start munge")
        own.unchanged()
    finally:
        jobs.stop()
