"""Copying slurmctld's StateSaveLocation, and putting a copy back."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .._errors import Refused
from .._host import files
from . import space

_TRIES = 5
# job_state opens with this string, then the protocol's version, the time and the next job id.
_OPENING = b"\x00\x00\x00\x11PROTOCOL_VERSION\x00"
_NEXT_ID_AT = len(_OPENING) + 2 + 8


@contextlib.contextmanager
def _access(folder: Path, own: Path | None = None) -> Iterator[Path]:
    """Act as the folder's owner, if it is on a share that maps root to nobody. Yields the way to `own`."""
    if os.geteuid() or not folder.exists() or os.access(folder, os.W_OK):
        yield own or folder
        return
    status, back, gid = folder.stat(), Path.cwd(), os.getegid()
    if own:
        # Its parents are closed to that user.
        os.chdir(own)
        for path in (*own.rglob("*"), own):
            os.chown(path, status.st_uid, status.st_gid, follow_symlinks=False)
    os.setegid(status.st_gid)
    os.seteuid(status.st_uid)
    try:
        yield Path() if own else folder
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.chdir(back)


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """The state files, and the folders of job scripts. Sites point Slurm at /var/spool, or at slurmd's."""
    with os.scandir(folder) as listing:
        found = sorted(listing, key=lambda entry: entry.name)
    plain = [e for e in found if e.is_file(follow_symlinks=False) and not e.name.startswith("cred_state")]
    hashes = [e for e in found if e.is_dir(follow_symlinks=False) and re.fullmatch(r"hash\.\d+", e.name)]
    return [Path(entry) for entry in plain], [Path(entry) for entry in hashes]


def size(folder: Path) -> int:
    total = 0
    with _access(folder):
        plain, hashes = _entries(folder)
        for path in (*plain, *(file for each in hashes for file in _scripts(each))):
            with contextlib.suppress(FileNotFoundError):
                total += path.lstat().st_size
    return total


def copy(folder: Path, target: Path) -> Path:
    """Copy the state into a new folder, and return that. slurmctld may be running.

    slurmctld never rewrites a file in place, so each is whole. They are copied again until a pass sees
    none change; a busy controller never rests, and then they are as far apart as after a power cut.
    """
    try:
        space.require(target, size(folder), "a copy of slurmctld's state")
        files.make_directory(target, 0o700)
        with _access(folder, target) as way:
            _copy_all(folder, way)
    except OSError as error:
        raise Refused(f"slurmctld's state in {folder} cannot be copied: {error}.") from None
    if not (target / "job_state").exists():
        raise Refused(f"{folder} holds no job_state. Start slurmctld, and give it a minute to save one.")
    return target


def _copy_all(folder: Path, target: Path) -> None:
    # A job whose script is missing is killed. Before and after, so that none that comes or goes is.
    _copy_scripts(folder, target)
    for _ in range(_TRIES):
        before = _versions(folder)
        for name in before:
            _copy_file(folder / name, target / name)
        if before == _versions(folder) and not any(folder.glob("*.new")):
            break
        time.sleep(0.2)
    _copy_scripts(folder, target)


def _versions(folder: Path) -> dict[str, tuple[int, int]]:
    found = {}
    for path in _entries(folder)[0]:
        with contextlib.suppress(FileNotFoundError):
            if path.suffix != ".new" and path.name != "heartbeat":
                status = path.lstat()
                found[path.name] = status.st_ino, status.st_mtime_ns
    return found


def _scripts(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _copy_scripts(folder: Path, target: Path) -> None:
    for each in _entries(folder)[1]:
        for path in _scripts(each):
            copied = target / path.relative_to(folder)
            with contextlib.suppress(FileNotFoundError):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode) and not (
                    copied.exists() and copied.stat().st_size == status.st_size
                ):
                    copied.parent.mkdir(0o700, parents=True, exist_ok=True)
                    _copy_file(path, copied)


def _copy_file(source: Path, target: Path) -> None:
    # A file is gone for a moment while slurmctld replaces it.
    for pause in (0.01, 0.1, 0):
        try:
            descriptor = os.open(source, os.O_RDONLY | os.O_NOFOLLOW)
        except FileNotFoundError:
            time.sleep(pause)
            continue
        with os.fdopen(descriptor, "rb") as stream, target.open("wb") as out:
            shutil.copyfileobj(stream, out)
            os.fchmod(out.fileno(), os.fstat(descriptor).st_mode & 0o777)
        return


def put(source: Path, folder: Path, owner: str) -> Path | None:
    """Make a copy the state of a stopped slurmctld. Returns the folder that holds the old state, if any.

    `folder` itself stays, since it may be a mount. After an interruption, call this again.
    """
    uid, gid = files.required_ids(str(folder), owner)
    try:
        if not folder.is_dir():
            files.make_directory(folder, 0o700)
            os.chown(folder, uid, gid)
        space.require(folder, space.used(source), "the restored state")
        with _access(folder, source) as way:
            return _swap(way, folder, uid, gid)
    except OSError as error:
        raise Refused(f"slurmctld's state cannot be put in {folder}: {error}.") from None


def _swap(source: Path, folder: Path, uid: int, gid: int) -> Path | None:
    staged = folder / ".weft-incoming"
    shutil.rmtree(staged, ignore_errors=True)
    shutil.copytree(source, staged, symlinks=True)
    for path in staged.rglob("*"):
        os.chown(path, uid, gid, follow_symlinks=False)
    old = [path for kind in _entries(folder) for path in kind]
    aside = None
    if old:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        aside = Path(tempfile.mkdtemp(prefix=f"weft-before-{stamp}-", dir=folder))
        for path in old:
            path.rename(aside / path.name)
    for path in sorted(staged.iterdir()):
        path.rename(folder / path.name)
    staged.rmdir()
    return aside


def next_job_id(folder: Path) -> int | None:
    """The id that slurmctld would hand out next, or None if that cannot be read."""
    try:
        with _access(folder), (folder / "job_state").open("rb") as stream:
            head = stream.read(_NEXT_ID_AT + 4)
    except OSError:
        return None
    saved_at = int.from_bytes(head[_NEXT_ID_AT - 8 : _NEXT_ID_AT], "big")
    known = head.startswith(_OPENING) and len(head) == _NEXT_ID_AT + 4 and 10**9 < saved_at < 10**10
    return int.from_bytes(head[_NEXT_ID_AT:], "big") if known else None


def skip_job_ids(folder: Path, wanted: int) -> bool:
    """Raise the next job id in a copy. FirstJobId would do the same, but the inventory owns that."""
    found = next_job_id(folder)
    if found is not None and found < wanted:
        with (folder / "job_state").open("r+b") as stream:
            stream.seek(_NEXT_ID_AT)
            stream.write(wanted.to_bytes(4, "big"))
    return found is not None


def forget_cluster_id(folder: Path) -> None:
    """slurmctld dies if its id is not the database's. With none, it takes the database's."""
    with _access(folder):
        found = files.read(folder / "clustername")
        if found and b"|" in found.data:
            name = found.data.partition(b"|")[0]
            files.write(folder / "clustername", files.Snapshot(name, found.uid, found.gid, found.mode))
