"""A backup as one private tar file: a folder for each part, then a manifest with every checksum."""

from __future__ import annotations

import contextlib
import grp
import hashlib
import io
import json
import os
import pwd
import tarfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .._errors import Refused
from .._host import files
from . import space

FORMAT = 1
MANIFEST, SEAL = "manifest.json", "manifest.sha256"
CHUNK = 1 << 20


class _Damaged(Exception):
    pass


class _Hashing:
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.digest = stream, hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        data = self.stream.read(size)
        self.digest.update(data)
        return data


@contextlib.contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that has its name only once it is whole and on the disk."""
    staged = path.with_name(f".{path.name}.weft~")
    try:
        files.make_directory(path.parent, 0o700)
        staged.unlink(missing_ok=True)
        with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        staged.replace(path)
    except OSError as error:
        raise Refused(f"{path} cannot be written: {error}.") from None
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()


def create(path: Path, parts: Mapping[str, Path], details: Mapping[str, Any]) -> dict[str, Any]:
    """Pack each part, a file or a folder that nothing writes to, and return the manifest."""
    listed: dict[str, dict[str, Any]] = {}
    manifest = {
        "format": FORMAT,
        "created": int(time.time()),
        "parts": sorted(parts),
        "details": dict(details),
        "files": listed,
    }
    with writing(path) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        space.require(path.parent, sum(map(space.used, parts.values())), "the archive")
        for part, source in parts.items():
            found = sorted(source.rglob("*")) if source.is_dir() else [source.resolve()]
            for each in found:
                name = f"{part}/{each.relative_to(source) if source.is_dir() else source.name}"
                entry = _add(tar, each, name)
                if entry:
                    listed[name] = entry
        text = json.dumps(manifest, indent=1).encode()
        for name, data in ((MANIFEST, text), (SEAL, f"{files.sha256(text)}  {MANIFEST}\n".encode())):
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
            tar.addfile(member, io.BytesIO(data))
    return manifest


def _add(tar: tarfile.TarFile, source: Path, name: str) -> dict[str, Any] | None:
    # Slurm makes hard links, and each name must be readable by itself.
    tar.inodes.clear()  # type: ignore[attr-defined]
    member = tar.gettarinfo(source, name)
    if member is None or not (member.isfile() or member.isdir() or member.issym()):
        return None
    entry = {"mode": member.mode & 0o777, "owner": member.uname, "group": member.gname}
    if not member.isfile():
        tar.addfile(member)
        return {**entry, "link": member.linkname} if member.issym() else entry
    with source.open("rb") as stream:
        hashing = _Hashing(stream)
        tar.addfile(member, hashing)
    return {**entry, "size": member.size, "sha256": hashing.digest.hexdigest()}


def verify(path: Path) -> dict[str, Any]:
    """Read every byte, and return the manifest: `created`, `parts`, `details` and `files`."""
    with _opened(path) as (tar, members, manifest):
        for name, entry in manifest["files"].items():
            if "sha256" in entry:
                _pour(tar, members[name], entry, lambda data: None)
        return manifest


def manifest_of(path: Path) -> dict[str, Any]:
    """The manifest of an archive that has been verified before."""
    with _opened(path) as (_, _, manifest):
        return manifest


def read(path: Path, names: Collection[str]) -> dict[str, bytes]:
    """Those of these small files, each named `part/file`, that the archive has."""
    found = {}
    with _opened(path) as (tar, members, manifest):
        for name in names:
            if "sha256" in manifest["files"].get(name, {}):
                buffer = io.BytesIO()
                _pour(tar, members[name], manifest["files"][name], buffer.write)
                found[name] = buffer.getvalue()
    return found


def extract(path: Path, part: str, folder: Path) -> Path:
    """Unpack a part into a new or empty folder, and return that. A file has the name that it was packed with.

    Owners go by name, since another host may number them otherwise.
    """
    with _opened(path) as (tar, members, manifest):
        if part not in manifest["parts"]:
            raise Refused(f"{path} holds no {part}, only {', '.join(manifest['parts'])}.")
        wanted = {name: entry for name, entry in manifest["files"].items() if name.startswith(f"{part}/")}
        space.require(folder, sum(entry.get("size", 0) for entry in wanted.values()), f"the backup's {part}")
        try:
            files.make_directory(folder, 0o700)
            # Links come last, so that nothing is written through one.
            for name, entry in sorted(wanted.items(), key=lambda item: ("link" in item[1], item[0])):
                target = folder / name.partition("/")[2]
                if "link" in entry:
                    target.symlink_to(entry["link"])
                    continue
                if "sha256" in entry:
                    with os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
                        _pour(tar, members[name], entry, out.write)
                else:
                    target.mkdir(exist_ok=True)
                _own(target, entry)
        except OSError as error:
            raise Refused(f"{folder}: the backup's {part} cannot be unpacked: {error}.") from None
    return folder


def _own(target: Path, entry: Mapping[str, Any]) -> None:
    with contextlib.suppress(KeyError, PermissionError):
        os.chown(target, pwd.getpwnam(entry["owner"]).pw_uid, -1)
    with contextlib.suppress(KeyError, PermissionError):
        os.chown(target, -1, grp.getgrnam(entry["group"]).gr_gid)
    target.chmod(entry["mode"] & 0o777)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[tarfile.TarFile, dict[str, tarfile.TarInfo], dict[str, Any]]]:
    try:
        with tarfile.open(path, "r:") as tar:
            members = {member.name: member for member in tar}
            yield tar, members, _manifest(path, tar, members)
    except (_Damaged, tarfile.TarError, EOFError) as error:
        raise Refused(f"{path} is damaged, or is no backup of Weft's: {error}. Use another one.") from None
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None


def _manifest(path: Path, tar: tarfile.TarFile, members: Mapping[str, tarfile.TarInfo]) -> dict[str, Any]:
    if MANIFEST not in members or SEAL not in members:
        raise _Damaged("it ends before its manifest")
    text = _stream(tar, members[MANIFEST]).read()
    if _stream(tar, members[SEAL]).read(64) != files.sha256(text).encode():
        raise _Damaged("its manifest does not match its checksum")
    try:
        manifest: dict[str, Any] = json.loads(text)
        if manifest["format"] != FORMAT:
            raise Refused(f"{path} has format {manifest['format']}, from a newer Weft. Use that release.")
        names = set(manifest["files"])
    except (ValueError, KeyError, TypeError):
        raise _Damaged("its manifest cannot be read") from None
    for name in sorted(names ^ (set(members) - {MANIFEST, SEAL})):
        raise _Damaged(f"{name!r} is {'missing' if name in names else 'not in its manifest'}")
    for name in names:
        if name != str(PurePosixPath(name)) or {"", ".."} & set(name.split("/")):
            raise _Damaged(f"{name!r} leads out of it")
    return manifest


def _stream(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    stream = tar.extractfile(member) if member.isfile() else None
    if stream is None:
        raise _Damaged(f"{member.name!r} is not a file")
    return stream


def _pour(
    tar: tarfile.TarFile, member: tarfile.TarInfo, entry: Mapping[str, Any], write: Callable[[bytes], object]
) -> None:
    hashing = _Hashing(_stream(tar, member))
    while data := hashing.read(CHUNK):
        write(data)
    if hashing.digest.hexdigest() != entry["sha256"]:
        raise _Damaged(f"{member.name!r} does not match its checksum")
