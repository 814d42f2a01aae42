"""One connected host makes a bundle, and a cluster with no route out is built from that archive alone."""

import subprocess

import pytest
from lab_site import Site, lab, on, setting, sh, starts

GROUPS = {"slurm_controllers": ["ctl"], "slurm_compute": ["n1", "n2"]}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("connected")
    site = Site(folder, {"slurm_builders": ["n3"]}, slurm_build_bundle_path=str(folder / "bundle.tar"))
    site.run(playbook="weft.hpc.bundle")
    site.unchanged(playbook="weft.hpc.bundle")
    lab("stop", "n3")
    lab("isolate", "ctl", "n1", "n2")
    assert sh("ctl", "ip route show default") == ""
    subprocess.run(["sha256sum", "--check", "bundle.tar.sha256"], cwd=folder, check=True)
    return folder / "bundle.tar"


@pytest.fixture
def damaged(archive, tmp_path):
    data = bytearray(archive.read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "bundle.tar").write_bytes(data)
    return Site(tmp_path, GROUPS, slurm_bundle="bundle.tar")


@pytest.mark.parametrize("arguments", [(), ("--check",)])
def test_damaged_bundle_is_refused_before_any_change(damaged, arguments):
    assert "is damaged" in damaged.refused(*arguments)
    assert not on("ctl").file("/var/lib/weft").exists


def test_cluster_comes_up_from_the_bundle_and_its_own_copy_of_weft(archive, tmp_path):
    subprocess.run(["tar", "-xf", archive, "collections"], cwd=tmp_path, check=True)
    site = Site(tmp_path, GROUPS, slurm_bundle=str(archive))
    site.cwd, site.env = tmp_path, {"ANSIBLE_COLLECTIONS_PATH": "collections"}
    assert "Would install" in site.run("--check").text
    site.run()
    assert sh("ctl", "sacct -XnP --format=NodeList,State") == "n[1-2]|COMPLETED"
    site.unchanged()


def test_restore_refuses_a_damaged_bundle_before_it_stops_a_daemon(archive, damaged, tmp_path):
    folder = tmp_path / "backups"
    damaged.but(slurm_bundle=str(archive), backup_local_folder=str(folder)).run(playbook="weft.hpc.backup")
    (backup,) = folder.glob("*.tar")
    sh("ctl", "rm -r /var/lib/weft/repository/bundle-*")
    before = starts("ctl", "slurmctld", "slurmdbd")
    asked = damaged.but(restore_archive=str(backup), restore_cluster_name=setting("ctl", "ClusterName"))
    assert "is damaged" in asked.unchanged(playbook="weft.hpc.restore", code=2).text
    assert starts("ctl", "slurmctld", "slurmdbd") == before
