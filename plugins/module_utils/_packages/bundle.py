"""The offline bundle: one tar of a manifest, a repository for each platform, and this collection."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from .._errors import Refused, refuse_if
from .._host.files import sha256_of_file, sha256_of_stream
from . import repository

FORMAT = 1
MANIFEST = "manifest.json"
COLLECTION = "collections/ansible_collections/weft/hpc"

_NEEDED = ("meta", "playbooks", "plugins", "roles")
_OPTIONAL = ("docs", "README.md", "LICENSE", "galaxy.yml", "MANIFEST.json", "FILES.json")
_LARGEST_MANIFEST = 16 << 20
_AGAIN = "Copy the bundle again, or write a new one with bundle.yml."

Members = Mapping[str, "Path | bytes"]


def write(
    target: Path, collection_root: Path, repositories: Mapping[str, Path], *, dry_run: bool = False
) -> bool:
    """Write the bundle and `<target>.sha256`. Returns whether either had to change."""
    return write_summed(target, collection_root, repositories, dry_run=dry_run)[0]


def write_summed(
    target: Path, collection_root: Path, repositories: Mapping[str, Path], *, dry_run: bool = False
) -> tuple[bool, str]:
    """The same, with the bundle's checksum."""
    if target.is_dir():
        raise Refused(f"{target}: is a folder. Name the file to write, such as {target / 'weft.tar'}.")
    sums = target.with_name(f"{target.name}.sha256")
    try:
        changed, checksum = save(target, _members(collection_root, repositories), dry_run=dry_run)
        name = os.fsencode(target.name)
        escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
        line = (b"" if escaped == name else b"\\") + checksum.encode() + b"  " + escaped + b"\n"
        stale = not sums.is_file() or sums.read_bytes() != line
        if stale and not dry_run:
            with _replacing(sums) as stream:
                stream.write(line)
    except OSError as error:
        raise Refused(f"{target}: could not write the bundle: {error}.") from error
    return changed or stale, checksum


def save(target: Path, members: Members, *, dry_run: bool = False) -> tuple[bool, str]:
    """Make a file the tar of these members. Returns whether it was anything else, and its checksum."""
    total, size = hashlib.sha256(), 0
    for block in _blocks(members):
        total.update(block)
        size += len(block)
    changed = not target.is_file() or sha256_of_file(target) != total.hexdigest()
    if changed:
        repository.require_room(target.parent, size)
        if not dry_run:
            with _replacing(target) as stream:
                stream.writelines(_blocks(members))
    return changed, total.hexdigest()


def manifest(path: Path) -> dict[str, Any]:
    """The manifest, from the head of the bundle alone."""
    foreign = Refused(f"{path}: is not a bundle, or its start is damaged. {_AGAIN}")
    try:
        with tarfile.open(path, "r:") as archive:
            first = next(iter(archive), None)
            if not first or first.name != MANIFEST or not first.isfile() or first.size > _LARGEST_MANIFEST:
                raise foreign
            found: dict[str, Any] = json.load(content(archive, first))
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}. Name a bundle that bundle.yml wrote.") from error
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise foreign from error
    number = found.get("format") if isinstance(found, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise Refused(
            f"{path}: has format {number}, and this Weft reads format {FORMAT}."
            f" Unpack the bundle and use the collection in it, under {COLLECTION}."
        )
    if number != FORMAT or not _well_formed(found):
        raise foreign
    return found


def check(path: Path, label: str) -> dict[str, Any]:
    """Check the whole bundle, and return what its manifest says of one platform's repository."""
    listed = manifest(path)
    entry: dict[str, Any] | None = listed["repositories"].get(label)
    if entry is None:
        held = ", ".join(listed["repositories"])
        raise Refused(f"{path}: has no packages for {label}, only for {held}. Bundle that system too.")
    refuse_if(f"{path}: {problem}. {_AGAIN}" for problem in _damage(path, listed["files"]))
    with _opened(path) as archive:
        if _describe(content(archive, entry["member"]), path) != (entry["name"], entry["details"]):
            raise Refused(f"{path}: {MANIFEST} is damaged. {_AGAIN}")
    return entry


def extract(path: Path, label: str, to: Path) -> Path:
    """Check the whole bundle, and put one platform's repository tar into the folder `to`."""
    entry = check(path, label)
    target = to / f"{repository.folder(entry['name']).name}.tar"
    try:
        with _opened(path) as archive:
            member = archive.getmember(entry["member"])
            repository.require_room(to, member.size)
            with _replacing(target) as stream:
                stream.writelines(_read(content(archive, member)))
    except OSError as error:
        raise Refused(f"{target}: could not extract the packages: {error}.") from error
    return target


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path, "r:") as archive:
            yield archive
    except tarfile.TarError as error:
        raise Refused(f"{path}: its end is cut off or damaged. {_AGAIN}") from error


def content(archive: tarfile.TarFile, member: tarfile.TarInfo | str) -> IO[bytes]:
    stream = archive.extractfile(member)
    if stream is None:
        raise tarfile.ReadError("not a file")
    return stream


def _well_formed(found: Mapping[str, Any]) -> bool:
    repositories, sums = found.get("repositories"), found.get("files")
    if not isinstance(repositories, dict) or not isinstance(sums, dict):
        return False
    shape = {"name": str, "member": str, "sha256": str, "details": dict}
    return all(
        isinstance(entry, dict)
        and all(isinstance(entry.get(key), kind) for key, kind in shape.items())
        and sums.get(entry["member"]) == entry["sha256"]
        for entry in repositories.values()
    )


def _damage(path: Path, sums: Mapping[str, str]) -> Iterator[str]:
    unseen = dict(sums)
    with contextlib.suppress(tarfile.TarError), tarfile.open(path, "r:") as archive:
        for number, member in enumerate(archive):
            if member.name in unseen:
                intact = member.isfile() and sha256_of_stream(content(archive, member)) == sums[member.name]
                del unseen[member.name]
                if not intact:
                    yield f"{member.name} is damaged"
            elif number:
                yield f"{member.name} is not in the manifest"
    if unseen:
        more = f", with {len(unseen) - 1} more" if len(unseen) > 1 else ""
        yield f"{min(unseen, key=list(sums).index)} is cut off or missing{more}"


def _describe(stream: IO[bytes], origin: Path) -> tuple[str, dict[str, Any]]:
    """The name and details of the repository in a tar."""
    try:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            (name,) = {member.partition("/")[0] for member in archive.getnames()}
            details = json.load(content(archive, f"{name}/{repository.DETAILS}"))
            key = content(archive, f"{name}/{repository.KEY}").read().decode()
            return repository.folder(name).name, {**details, "public_key": key}
    except (tarfile.TarError, KeyError, ValueError, TypeError) as error:
        raise Refused(f"{origin}: holds no whole repository. Run bundle.yml again.") from error


def _members(collection_root: Path, repositories: Mapping[str, Path]) -> Members:
    if not repositories:
        raise Refused("There is no repository to put in the bundle. Name at least one platform's.")
    refuse_if(f"{tar}: there is no such file." for tar in repositories.values() if not tar.is_file())
    paths: dict[str, Path] = {}
    sums: dict[str, str] = {}
    entries = {}
    for label, tar in sorted(repositories.items()):
        with tar.open("rb") as stream:
            name, details = _describe(stream, tar)
        member, checksum = f"repositories/{name}.tar", sha256_of_file(tar)
        if sums.setdefault(member, checksum) != checksum:
            raise Refused(f"{tar} and {paths[member]}: differ, yet both hold {name}. Run bundle.yml again.")
        paths[member] = tar
        entries[label] = {"name": name, "member": member, "sha256": checksum, "details": details}
    for member, path in _collection(collection_root):
        paths[member], sums[member] = path, sha256_of_file(path)
    head = json.dumps({"format": FORMAT, "repositories": entries, "files": sums}, indent=1)
    return {MANIFEST: head.encode() + b"\n", **paths}


def _collection(root: Path) -> Iterator[tuple[str, Path]]:
    missing = [name for name in _NEEDED if not (root / name).is_dir()]
    if missing:
        raise Refused(f"{root}: is not the collection weft.hpc, since it has no {', '.join(missing)}.")
    # A clone links only what Ansible reads. The rest is beside what those links lead to.
    origin = (root / "plugins").resolve().parent
    for name in sorted(_NEEDED + _OPTIONAL):
        path = root / name if (root / name).exists() else origin / name
        yield from _walk(f"{COLLECTION}/{name}", path, ())


def _walk(member: str, path: Path, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    if path.is_file():
        yield member, path
    elif path.is_dir() and path.name != "__pycache__" and path.resolve() not in above:
        for child in sorted(path.iterdir()):
            yield from _walk(f"{member}/{child.name}", child, (*above, path.resolve()))


def _blocks(members: Members) -> Iterator[bytes]:
    """A tar whose bytes follow from the members' names and content alone."""
    for name, source in members.items():
        header = tarfile.TarInfo(name)
        header.mtime = repository.DATE
        if isinstance(source, bytes):
            header.size = len(source)
        else:
            header.size = source.stat().st_size
            header.mode = 0o755 if source.stat().st_mode & 0o100 else 0o644
        yield header.tobuf(tarfile.GNU_FORMAT, "utf-8")
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            yield from _read(stream)
        yield bytes(-header.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _read(stream: IO[bytes]) -> Iterable[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".{target.name}.{os.getpid()}~")
    try:
        with staged.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)
