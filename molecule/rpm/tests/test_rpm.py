"""RPMs built by rpmbuild with all three traps set, and installed by dnf. The hosts stand in for EL 9."""

import subprocess

import pytest
from lab_site import Site, eventually, on, sh
from sources import QUICK, VERSION, named, tarball

GROUPS = {"slurm_controllers": ["ctl"], "slurm_compute": ["n1", "n2"]}
PUBLISHED = "ls /var/lib/weft/repository/*/repository.json"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    subprocess.run(["tar", "-xf", tarball()], cwd=folder, check=True)
    file = folder / f"slurm-{VERSION}/src/plugins/priority/multifactor/priority_multifactor.c"
    assert "DBL_MIN" in file.read_text()
    file.write_text(file.read_text().replace("DBL_MIN", "DRL_MIN"))
    subprocess.run(["tar", "-czf", f"slurm-{VERSION}.tar.gz", f"slurm-{VERSION}"], cwd=folder, check=True)
    return folder / f"slurm-{VERSION}.tar.gz"


@pytest.fixture
def site(tmp_path, planted):
    return Site(tmp_path, GROUPS, slurm_source=named(planted), **QUICK)


def test_bad_source_publishes_nothing(site, planted, tmp_path):
    assert "has the checksum" in site.but(slurm_source={**named(planted), "sha256": "0" * 63 + "a"}).refused()
    cut = tmp_path / planted.name
    cut.write_bytes(planted.read_bytes()[:3_000_000])
    assert "cut off" in site.but(slurm_source=named(cut)).run(playbook="weft.hpc.build", code=2).text
    assert on("ctl").run(PUBLISHED).failed


def test_check_mode_builds_nothing(site):
    assert "Would install" in site.run("--check", "--diff").text
    assert on("ctl").run(PUBLISHED).failed


def test_build_outlives_its_run_and_the_cluster_runs_on_it(site):
    assert on("ctl").exists("h5cc")
    sh("ctl", "echo CC=/bin/false >> /etc/environment && systemctl set-environment CC=/bin/false")
    assert sh("ctl", "printenv CC") == "/bin/false"
    site.kill_at("ctl: ")
    builder = "ps -o pid= -u weft-build --sort=start_time | head -1"
    eventually(lambda: bool(sh("ctl", builder)), True)
    said = site.run().text
    assert all(trap in said for trap in ("HDF5", "CC", "DRL_MIN"))

    assert ".weft" in sh("n1", "rpm -q slurm-slurmd")
    assert "acct_gather_profile_hdf5" not in sh("n1", "rpm -ql slurm")
    assert sorted(sh("ctl", "srun -J two -N2 hostname").split()) == ["n1", "n2"]
    eventually(lambda: sh("ctl", "sacct -XnP --name=two --format=NodeList,State"), "n[1-2]|COMPLETED")


def test_second_run_builds_nothing(site):
    site.unchanged()
    site.unchanged(playbook="weft.hpc.build")
    assert len(sh("ctl", PUBLISHED).split()) == 1


def test_epel_does_not_move_slurm(site):
    installed = sh("n1", "rpm -q slurm")
    assert "99.11" in sh("n1", "dnf -qy repoquery --repo=epel slurm")
    sh("n1", "dnf -qy upgrade")
    assert sh("n1", "rpm -q slurm") == installed


def test_package_that_was_tampered_with_is_not_installed(site):
    sh("n2", "rpm --erase --noscripts slurm-slurmd && dnf clean packages")
    package = sh("ctl", "find /var/lib/weft/repository -name 'slurm-slurmd-2*.rpm'")
    sh("ctl", f"cp {package} /root/good.rpm && printf X | dd of={package} bs=1 seek=20000 conv=notrunc")
    assert site.run(code=2).count("failed") == {"n2": 1}
    sh("ctl", f"cat /root/good.rpm > {package}")
    site.run()
    assert on("n2").run("rpm -q slurm-slurmd").succeeded


def test_feature_release_of_a_running_cluster_is_not_changed(site):
    assert "upgrade.yml" in site.but(slurm_source={"version": "25.05.3"}).refused()
