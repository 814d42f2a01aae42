"""The collection as a user installs it: outside the checkout, with ansible-core alone and no ansible.cfg."""

import subprocess

import pytest
from lab_site import CHECKOUT, Site, setting, sh


def call(*command, **options):
    return subprocess.run(
        command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize(
    ("requirement", "python", "source", "controller", "node"),
    [("ansible-core==2.16.*", "3.11", "tarball", "ctl", "n1"), ("ansible-core", "3.13", "git", "n2", "n3")],
)
def test_installed_collection_builds_a_cluster(tmp_path, requirement, python, source, controller, node):
    venv, interpreter = tmp_path / "venv", call(CHECKOUT / "tools/python", python).strip()
    call("uv", "venv", "--python", interpreter, venv, cwd=tmp_path)
    call("uv", "pip", "install", "--python", venv, requirement, cwd=tmp_path)
    env = {"ANSIBLE_HOME": str(tmp_path / "home"), "PATH": f"{venv}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    if source == "tarball":
        call("ansible-galaxy", "collection", "build", CHECKOUT, cwd=tmp_path, env=env)
        (origin,) = tmp_path.glob("weft-hpc-*.tar.gz")
    else:
        origin = f"git+file://{CHECKOUT}"
    call("ansible-galaxy", "collection", "install", origin, cwd=tmp_path, env=env)

    site = Site(tmp_path, {"slurm_controllers": [controller], "slurm_compute": [node]})
    site.cwd, site.env = tmp_path, env
    site.run("--check", "--diff")
    site.run()
    assert sh(controller, "sacct -XnP --format=NodeList,State") == f"{node}|COMPLETED"
    assert "WARNING" not in site.unchanged().output
    assert "Did you mean" in site.but(slurm_config={"SchedulerTyp": "x"}).refused()
    # Text that looks like a template stays text.
    site.but(slurm_config={"MailDomain": "{{ '{{' }}7*6}}"}).run("--limit", node)
    assert setting(node, "MailDomain") == "{{7*6}}"
    broken = site.but(slurm_cgroup_config={"CgroupMountpoint": "/proc/nowhere"})
    assert "put back on its previous config" in broken.run(code=2).text
    site.run(playbook="weft.hpc.verify")
