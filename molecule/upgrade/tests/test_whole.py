"""The same upgrade in one run, on a second cluster, where a job's nodes follow the canary as a batch."""

import os

from lab_site import Site, sh
from newer_slurm import FROM_SID, NEW, offer_on, version
from workload import Workload

MACHINES = CTL, A, B, CANARY = os.environ.get("LAB_HOSTS", "ctl n1 n2 n3 n4 n5 n6 n7").split()[-4:]


def test_one_run_upgrades_every_host_and_loses_no_job(tmp_path):
    site = Site(tmp_path, {"slurm_controllers": [CTL], "slurm_compute": [A, B, CANARY]})
    site.run()
    offer_on(MACHINES)
    jobs = Workload(CTL, (A, B)).start()
    before = jobs.snapshot()
    text = site.but(**FROM_SID, upgrade_canary=CANARY).run(playbook="weft.hpc.upgrade").text
    assert f"The canary {CANARY} ran job" in text
    assert [machine for machine in MACHINES if not version(machine).startswith(NEW)] == []
    assert sh(CTL, "sinfo --noheader --list-reasons") == ""
    jobs.assert_as(before)
    print(f"{jobs.steps('failed')} steps failed, and {jobs.steps('ok')} ran.")
    jobs.stop()
