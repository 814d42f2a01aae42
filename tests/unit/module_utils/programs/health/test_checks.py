import os
import select
import signal

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree
from ansible_collections.weft.hpc.plugins.module_utils._programs.health import checks, workers
from ansible_collections.weft.hpc.plugins.module_utils._programs.health.config import Command, Disk, Mount


@pytest.mark.parametrize(
    ("rows", "wanted", "fault"),
    [
        (["nfs4 rw"], {"type": "nfs", "writable": True}, None),
        (["autofs rw", "nfs4 ro"], {}, None),
        (["fuse.ceph rw"], {"type": "ceph"}, None),
        ([], {}, "is not mounted"),
        (["autofs rw"], {}, "is not mounted"),
        (["ext4 rw"], {"type": "lustre"}, "is ext4, expected lustre"),
        (["ext4 ro,errors=remount-ro"], {"writable": True}, "is read-only"),
        (["ext4 rw,errors=remount-ro"], {"writable": True}, None),
    ],
)
def test_a_mount_is_judged_through_links_and_automounters(tmp_path, rows, wanted, fault):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "my home").mkdir()
    (tmp_path / "home").symlink_to("my home")
    (tmp_path / "proc/self/mounts").write_text("".join(f"x {tmp_path}/my\\040home {r} 0 0\n" for r in rows))
    found = checks.mount(Mount(f"{tmp_path}/home", **wanted), Tree(tmp_path))
    assert found == ([f"{tmp_path}/home {fault}"] if fault else [])


@pytest.mark.parametrize(
    ("size", "free", "inodes", "flags", "limits", "fault"),
    [
        (100_000, 101, (9, 9), 0, (), None),
        (100_000, 99, (9, 9), 0, (), "is full"),
        (64, 60, (9, 9), 0, (), None),
        (900, 0, (9, 0), os.ST_RDONLY, (), None),
        (0, 0, (0, 0), 0, (), None),
        (900, 900, (0, 0), 0, (), None),
        (900, 900, (9, 0), 0, (), "has no free inodes"),
        (100_000, 50, (9, 9), 0, (10, 0), None),
        (100_000, 1000, (9, 9), 0, (1024, 0), "has less than 1024 MiB free"),
        (100_000, 4999, (9, 9), 0, (0, 5), "has less than 5% free"),
    ],
)
def test_a_disk_is_full_only_when_it_is(size, free, inodes, flags, limits, fault):
    found = os.statvfs_result((4096, 1 << 20, size, free, free, *inodes, inodes[1], flags, 255))
    assert checks.room(Disk("/x", *limits), found) == ([f"/x {fault}"] if fault else [])


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("echo fine", None),
        ("echo first; echo $SLURMD_NODENAME is hot >&2; exit 1", "n7 is hot"),
        ("exit 3", "exit status 3"),
        ("kill -9 $$", "killed by signal 9"),
        ("seq 500000; false", "500000"),
        ("printf '\\377'; false", "\ufffd"),
    ],
)
def test_a_site_check_fails_with_its_last_line(command, fault):
    assert checks.command(Command("x", command), "n7") == ([f"check x: {fault}"] if fault else [])


def site(command, seconds):
    return workers.Check("x", lambda: checks.command(Command("x", command), "n1"), seconds, must_answer=True)


def test_a_child_left_by_a_site_check_neither_holds_it_up_nor_survives(tmp_path):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    check = site(f"trap '' TERM HUP INT; exec 5>{tmp_path}/alive; sleep 600 &", 60)
    assert workers.run_all([check], None) == [workers.Finding("x")]
    assert select.select([alive], [], [], 60)[0]
    assert os.read(alive, 1) == b""


def test_a_check_that_hangs_or_breaks_does_not_hide_the_others():
    every = [
        site("trap '' TERM HUP INT; sleep 600", 0.2),
        workers.Check("slow", signal.pause, 0.2),
        workers.Check("broken", lambda: int("x")),
        workers.Check("killed", lambda: os.kill(os.getpid(), signal.SIGKILL)),
        workers.Check("bad", lambda: ["a fault"]),
    ]
    assert [(found.faults, found.doubt[:10]) for found in workers.run_all(every, None)] == [
        (["x gives no answer in 0.2 s"], ""),
        ([], "gives no a"),
        ([], "ValueError"),
        ([], "its proces"),
        (["a fault"], ""),
    ]


def test_a_check_that_still_hangs_from_the_last_run_is_not_started_again(tmp_path):
    check = workers.Check("mount /home", list, must_answer=True)
    assert workers.run_all([check], tmp_path)[0].faults == []
    (lock,) = tmp_path.iterdir()
    lock.unlink()
    assert workers.take_lock(lock)
    assert workers.run_all([check], tmp_path)[0].faults == ["mount /home gives no answer in 20 s"]
