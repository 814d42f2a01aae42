import os

import pytest
from lab_site import Site
from workload import Workload


@pytest.fixture(scope="session")
def hosts():
    """The lab machines: a controller, three nodes and two that start bare. LAB_HOSTS names others."""
    names = os.environ.get("LAB_HOSTS", "ctl n1 n2 n3 n4 n5").split()
    return dict(zip(("ctl", "a", "b", "c", "spare", "other"), names))


@pytest.fixture(scope="session")
def site(hosts, tmp_path_factory):
    """One cluster for all the tests. A test that changes it for good changes this object."""
    groups = {"slurm_controllers": [hosts["ctl"]], "slurm_compute": [hosts[name] for name in "abc"]}
    made = Site(tmp_path_factory.mktemp("site"), groups)
    made.run()
    return made


@pytest.fixture(scope="session")
def jobs(site, hosts):
    """They run on a and b. A test that must end them starts them anew."""
    return Workload(hosts["ctl"], (hosts["a"], hosts["b"])).start()
