"""An upgrade whose slurmctld does not start, and the way back. It leaves the newer Slurm on offer."""

import pytest
from lab_site import setting, sh
from newer_slurm import FROM_SID, NEW, OLD, offer_on, version

UPGRADE = "weft.hpc.upgrade"
FAULT = "/etc/systemd/system/slurmctld.service.d/fault.conf"


@pytest.fixture
def only_the_old_slurmctld_starts(hosts):
    unit = f'[Service]\\nExecStartPre=/bin/sh -c "slurmctld -V | grep {OLD}"\\n'
    sh(hosts["ctl"], f"printf '{unit}' > {FAULT} && systemctl daemon-reload")
    yield
    sh(hosts["ctl"], f"rm {FAULT} && systemctl daemon-reload")


def test_failed_upgrade_is_taken_back_with_every_job(site, jobs, hosts, only_the_old_slurmctld_starts):
    ctl, before = hosts["ctl"], jobs.snapshot()
    config = sh(ctl, "cat /etc/slurm/slurm.conf")
    offer_on([ctl])

    failed = site.but(**FROM_SID).run("--limit", ctl, playbook=UPGRADE, code=2).text
    assert "converted the copy in" in failed
    assert "slurmctld stopped as soon as it was started" in failed
    assert "upgrade_rollback=true" in failed
    assert version(ctl).startswith(NEW)

    site.run("-e", "upgrade_rollback=true", playbook=UPGRADE)
    assert version(ctl) == OLD
    assert sh(ctl, "cat /etc/slurm/slurm.conf") == config
    assert setting(ctl, "SlurmdTimeout") == "300 sec"
    jobs.assert_as(before)
    site.unchanged()
