"""Unpacking and patching Slurm's source. Every program here runs as the user who builds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from .._errors import Refused
from .._host.commands import Result, Runner
from .recipe import Patch


def unpack(tarball: Path, name: str, version: str, work: Path, run: Runner) -> Path:
    """Unpack the tarball called `name` into `work`/slurm-VERSION, whatever its own top folder."""
    unpacked = work / "unpacked"
    # Not tar's --one-top-level, which cannot make hard links.
    if not (done := run(["mkdir", str(unpacked)])).ok:
        raise Refused(f"The user who builds cannot write to {work}. Mend that, and run again. {done.said}")
    done = run(["tar", "-xf", str(tarball), "-C", str(unpacked), "--no-same-owner"], timeout=600)
    if not done.ok:
        raise Refused(
            f"{name}: it cannot be unpacked, so it is cut off or is no tarball. Fetch it again. tar said:\n"
            + "\n".join(done.said.splitlines()[:6])
        )
    tops = [meta.parent for pattern in ("META", "*/META") for meta in unpacked.glob(pattern)]
    tops = [top for top in tops if not top.is_symlink() and holds(top, "META") and holds(top, "configure")]
    meta = (tops[0] / "META").read_text("latin-1") if len(tops) == 1 else ""
    found = re.search(r"^\s*Version:\s*(\S+)", meta, re.MULTILINE | re.IGNORECASE)
    if not found or not re.search(r"^\s*Name:\s*slurm\s*$", meta, re.MULTILINE | re.IGNORECASE):
        raise Refused(f"{name}: it does not hold Slurm's META and configure. Give a Slurm source tarball.")
    if found[1] != version:
        raise Refused(f"{name}: it holds Slurm {found[1]}, not {version}. Correct the version or the source.")
    return tops[0].rename(work / f"slurm-{version}")


def holds(tree: Path, name: str) -> bool:
    """Whether this is a file of the tree itself. Root must not follow a tarball's links out of it."""
    path = (tree / name).resolve()
    return path.is_file() and tree.resolve() in path.parents


def edit(tree: Path, name: str, change: Callable[[str], str]) -> None:
    """Rewrite a file in place, so that it keeps its owner and every byte that is not changed."""
    if not holds(tree, name):
        raise Refused(f"The source has no {name}, so it cannot build these packages. Use SchedMD's tarball.")
    path = tree / name
    path.write_bytes(change(path.read_bytes().decode("latin-1")).encode("latin-1"))


def replace(text: str, pattern: str, new: Callable[[re.Match[str]], str], place: str) -> str:
    """Replace the first match, which a build cannot do without."""
    changed, count = re.subn(pattern, new, text, count=1, flags=re.MULTILINE)
    if not count:
        raise Refused(f"The source has no {place}, as SchedMD's has. Use their tarball, or mend the patch.")
    return changed


def apply(patches: Sequence[Patch], tree: Path, scratch: Path, run: Runner) -> None:
    """Apply the patches in order, each by way of the file `scratch`. A failure spoils the tree."""
    command = ["patch", "-p1", "--batch", "--forward", "--binary", "--no-backup-if-mismatch"]
    command += ["-d", str(tree), "-i", str(scratch)]

    def attempt(data: bytes, *options: str) -> Result:
        scratch.write_bytes(data)
        scratch.chmod(0o644)
        return run([*command, *options], timeout=120)

    for patch in patches:
        if not patch.data.strip():
            raise Refused(f"The patch {patch.name} is empty. Fetch it again, or leave it out.")
        whole = patch.data if patch.data.endswith(b"\n") else patch.data + b"\n"
        plain = whole.replace(b"\r\n", b"\n")
        # CRLF is nearly always an editor's doing, but it may be the patched file's own.
        # A dry run decides only that, since it fails a series of commits that build on each other.
        own_crlf = plain != whole and not attempt(plain, "--dry-run").ok and attempt(whole, "--dry-run").ok
        done = attempt(whole if own_crlf else plain)
        if not done.ok:
            raise Refused(
                f"The patch {patch.name} does not apply to {tree.name} with -p1. Use one made for this "
                "version, or leave it out if the version has it already. patch said:\n"
                + "\n".join(done.said.splitlines()[-20:])
            )
