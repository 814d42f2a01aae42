import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))
pytest.register_assert_rewrite("lab_site", "workload")

from lab_site import Site, sh  # noqa: E402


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
