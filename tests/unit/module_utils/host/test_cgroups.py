import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.cgroups import usable

V2 = "cgroup2 /sys/fs/cgroup cgroup2 rw,nosuid 0 0\n"
V1 = "tmpfs /sys/fs/cgroup tmpfs ro,mode=755 0 0\n" + "".join(
    f"cgroup /sys/fs/cgroup/{name.removeprefix('name=')} cgroup rw,{name} 0 0\n"
    for name in ("name=systemd", "freezer", "cpuset", "memory", "devices", "cpu,cpuacct")
)
ALL = "cpuset cpu io memory pids"


@pytest.mark.parametrize(
    ("mounts", "controllers", "expected"),
    [
        pytest.param(V2, ALL, "v2", id="unified"),
        pytest.param(V2, "cpu memory pids", None, id="cpuset not delegated"),
        pytest.param(V2.replace("rw", "ro"), ALL, None, id="unified, read-only"),
        pytest.param(V1, "", "v1", id="legacy"),
        pytest.param(V1 + "cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0\n", "", "v1", id="hybrid"),
        pytest.param(V1.replace("systemd cgroup", "systemd cgroup2"), "", None, id="systemd on cgroup2"),
        pytest.param(V1.replace("/systemd", "/elogind"), "", None, id="no systemd hierarchy"),
        pytest.param(V1.replace("rw,memory", "ro,memory"), "", None, id="memory read-only"),
        pytest.param(V1.replace("freezer", "pids"), "", None, id="no freezer"),
        pytest.param(V2 + V1, "", "v1", id="legacy mounted on top"),
        pytest.param(V1 + V1.splitlines()[0], "", None, id="hidden by a later mount"),
        pytest.param("", "", None, id="nothing mounted"),
    ],
)
def test_cgroups_are_judged_as_slurmd_would(tmp_path, mounts, controllers, expected):
    for path, text in (("proc/self/mounts", mounts), ("sys/fs/cgroup/cgroup.controllers", controllers)):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    (tmp_path / "sys/fs/cgroup/cpuacct").symlink_to("cpu,cpuacct")
    assert usable(tmp_path) == expected
