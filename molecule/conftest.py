import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))
pytest.register_assert_rewrite("lab_site", "workload")

from lab_site import Site, on, sh  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """The lab is gone by the time a failure is read, so the report keeps why nodes were out of service."""
    report = yield
    if report.failed:
        # A scenario may have two clusters, so each of its controllers is asked.
        for machine in os.environ.get("LAB_HOSTS", "ctl").split():
            # There may be no lab or no such machine in it, or the machine may be off.
            with suppress(OSError, StopIteration, RuntimeError):
                if on(machine).run("systemctl is-active slurmctld").succeeded:
                    reasons = on(machine).run("timeout 20 sinfo --list-reasons --format='%N %T %H %E'").stdout
                    report.sections.append((f"Nodes out of service, says {machine}", reasons))
    return report


@pytest.fixture
def site(tmp_path):
    """The cluster that the everyday scenarios converge. The machine n4 is bare and not in it."""
    groups = {"slurm_controllers": ["ctl"], "slurm_compute": ["n1", "n2", "n3"], "slurm_login": ["n5"]}
    return Site(tmp_path, groups)


@pytest.fixture(scope="session")
def alice():
    """Runs a command as an ordinary user of the everyday cluster."""
    for machine in ("ctl", "n1", "n2", "n3", "n4", "n5"):
        sh(machine, "id alice || useradd --uid 2001 --create-home alice")
    return "runuser -u alice -- env -C /tmp"
