import pytest

EL = ["rhel", "centos", "fedora"]


def bare(cluster, *system):
    for host in cluster.surveys:
        cluster.system(host, *system)
    return cluster.plan().hosts


@pytest.mark.parametrize(
    "system", [("rocky", "9.4", EL), ("almalinux", "10.0", EL), ("rhel", "9.6", ["fedora"])]
)
def test_enterprise_linux_gets_slurm_from_epel(build, system):
    hosts = bare(build(login=["login"]), *system)
    common = {"slurm", "munge", "logrotate"}
    assert set(hosts["ctl"]["packages"]) == {*common, "slurm-slurmctld", "slurm-slurmdbd", "mariadb-server"}
    assert set(hosts["n1"]["packages"]) == {*common, "slurm-slurmd"}
    assert (hosts["n1"]["manager"], hosts["n1"]["epel"]) == ("dnf", True)
    assert hosts["ctl"]["mariadb"]["conf"].startswith("/etc/my.cnf.d/")
    assert hosts["login"]["sackd"] is None


@pytest.mark.parametrize(
    ("system", "sackd"),
    [(("ubuntu", "24.04", ["debian"]), True), (("debian", "13"), True), (("debian", "12"), False)],
)
def test_apt_hosts_get_only_the_daemons_of_their_roles(build, system, sackd):
    hosts = bare(build(login=["login"]), *system)
    daemons = {"slurmctld", "slurmd", "slurmdbd", "sackd", "mariadb-server"}
    assert {host: daemons & set(hosts[host]["packages"]) for host in ("ctl", "n1", "login")} == {
        "ctl": {"slurmctld", "slurmdbd", "mariadb-server"},
        "n1": {"slurmd"},
        "login": {"sackd"} if sackd else set(),
    }
    assert (hosts["n1"]["manager"], hosts["n1"]["epel"]) == ("apt", False)
    assert bool(hosts["login"]["sackd"]) == sackd


def test_outside_database_installs_no_mariadb(build):
    hosts = bare(build(slurmdbd_config={"StorageHost": "db.example.org", "StoragePass": "x"}), "debian", "13")
    assert "mariadb-server" not in hosts["ctl"]["packages"]
    assert not hosts["ctl"]["mariadb"]


@pytest.mark.parametrize("system", [("ubuntu", "22.04"), ("rocky", "8.10", EL), ("fedora", "41"), ("", "")])
def test_other_systems_are_refused(cluster, system):
    cluster.system("n1", *system)
    assert "is not supported" in cluster.refusal()
