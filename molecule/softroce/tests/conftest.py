import os

import pytest
from lab_site import Site


@pytest.fixture(scope="session")
def converged():
    """The groups and variables of each run that `site` has made."""
    return []


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, converged):
    """The guests as a converged cluster with Soft-RoCE, plus the test file's GROUPS and VARIABLES.

    The run is left out if the last one had the same inventory, or with LAB_CONVERGED=1.
    """
    groups = {
        "slurm_controllers": ["ctl"],
        "slurm_compute": ["n1", "n2"],
        **getattr(request.module, "GROUPS", {}),
    }
    variables = {
        "slurm_accounting": False,
        "rdma_soft_roce": ["fab0"],
        # The tests make faults on purpose, and run weft-health where they want its verdict.
        "health_interval": 7200,
        **getattr(request.module, "VARIABLES", {}),
    }
    cluster = Site(tmp_path_factory.mktemp("site"), groups, **variables)
    if os.environ.get("LAB_CONVERGED") != "1" and converged[-1:] != [(groups, variables)]:
        cluster.run()
        converged.append((groups, variables))
    return cluster
