"""debs from the tarball's own debian/, put under a busy cluster and then taken to other clusters."""

import pytest
from lab_site import Site, eventually, lab, on, sh
from sources import QUICK, VERSION, named, tarball

PATCH = """--- a/src/sinfo/opts.c
+++ b/src/sinfo/opts.c
@@ -1,1 +1,2 @@
+__attribute__((used)) static const char mark[] = "patched by the site";
 /****************************************************************************\\
"""
VERSION_OF = "dpkg-query --show --showformat='${Version}' slurm-smd"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.patch").write_text(PATCH)
    return Site(
        tmp_path,
        {"slurm_controllers": ["ctl"], "slurm_compute": ["n1"], "slurm_login": ["n2"]},
        slurm_source=named(tarball()),
        slurm_build_patches=["site.patch"],
        slurm_build_features=["pmix", "ucx", "hwloc", "lua", "jwt", "slurmrestd", "cgroupv2"],
        **QUICK,
    )


def test_version_without_debian_folder_is_refused(site):
    assert "cannot be built as debs" in site.but(slurm_source={"version": "22.05.8"}).refused()


def test_own_packages_replace_the_distributions_under_a_running_job(site):
    # The lab holds libmariadb3 back, and the builder needs headers of the same version.
    sh("ctl", "sed -i '1s/$/ libmariadb-dev/' /etc/apt/preferences.d/libmariadb3")
    site.but(slurm_source=None).run()
    job = sh("ctl", "sbatch --parsable --no-requeue -o /dev/null --wrap 'sleep 3600'")
    eventually(lambda: sh("ctl", "squeue -ho %T"), "RUNNING")
    site.run()
    for machine in ("ctl", "n1", "n2"):
        assert sh(machine, VERSION_OF).startswith(f"{VERSION}-1.weft")
        assert sh(machine, "dpkg -l | grep -c '^ii *\\(slurm-wlm\\|slurm-client\\|sackd\\)' || true") == "0"
    assert on("n2").run("grep -q 'patched by the site' /usr/bin/sinfo").succeeded
    for machine, daemon in (("ctl", "slurmdbd"), ("ctl", "slurmctld"), ("n1", "slurmd"), ("n2", "sackd")):
        running = f"readlink /proc/$(systemctl show --value -p MainPID {daemon})/exe"
        assert sh(machine, running) == f"/usr/sbin/{daemon}"
    assert sh("n2", "squeue -ho '%i %T'") == f"{job} RUNNING"
    assert sh("n2", "srun --immediate=30 --mpi=pmix -J step hostname") == "n1"
    eventually(lambda: sh("n2", "sacct -XnP --name=step --format=State"), "COMPLETED")
    site.unchanged()


def test_apt_does_not_bring_the_distributions_slurm_back():
    assert on("n1").run("apt-get install --simulate slurmd").failed
    assert "slurm" not in sh("n1", "apt-get dist-upgrade --simulate")


def test_site_repository_is_used_in_place_of_a_build(tmp_path):
    (tmp_path / "key.asc").write_text(sh("ctl", "cat /var/lib/weft/repository/key.asc"))
    url = sh("n1", "grep -o 'http://[^ ]*' /etc/apt/sources.list.d/weft-slurm.list")
    groups = {"slurm_controllers": ["n3"], "slurm_compute": ["n3"]}
    site = Site(tmp_path, groups, slurm_repository={"url": url, "key": "key.asc", "version": VERSION})
    site.run()
    assert sh("n3", VERSION_OF) == sh("ctl", VERSION_OF)
    site.unchanged()


def test_bundle_takes_the_build_to_hosts_with_no_network(site, tmp_path):
    archive = str(tmp_path / "bundle.tar")
    site.but(slurm_build_bundle_path=archive).run(playbook="weft.hpc.bundle")
    lab("isolate", "n4", "n5", "n6")
    far = Site(tmp_path, {"slurm_controllers": ["n4"], "slurm_compute": ["n5", "n6"]}, slurm_bundle=archive)
    far.run()
    assert sh("n5", VERSION_OF) == sh("ctl", VERSION_OF)
    assert sh("n4", "sacct -XnP --format=NodeList,State") == "n[5-6]|COMPLETED"
    far.unchanged()
