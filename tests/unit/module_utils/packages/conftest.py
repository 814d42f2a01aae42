import hashlib
import io
import tarfile

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._packages import recipe


@pytest.fixture
def tarball(tmp_path):
    """Makes a tiny Slurm tarball. A member is its text, None to leave it out, or (kind of link, target)."""

    def make(members=(), top="slurm-24.11.5/", version="24.11.5"):
        held = {"META": f"  Name:\tslurm\n  Version:\t{version}\n", "configure": "", **dict(members)}
        path = tmp_path / "slurm.tar.bz2"
        with tarfile.open(path, "w:bz2") as archive:
            for name, content in held.items():
                member = tarfile.TarInfo(top + name)
                member.mode = 0o755
                if isinstance(content, tuple):
                    member.type, member.linkname = content
                    archive.addfile(member)
                elif content is not None:
                    member.size = len(content.encode())
                    archive.addfile(member, io.BytesIO(content.encode()))
        return path

    return make


@pytest.fixture
def ask():
    """Makes a recipe from the module's arguments. A tarball's checksum is right unless one is given."""

    def read(source="https://example.invalid/slurm.tar.bz2", **given):
        usual = {"key": "0123abcd", "format": "rpm", "version": "24.11.5", "source": str(source)}
        if not isinstance(source, str):
            usual["sha256"] = hashlib.sha256(source.read_bytes()).hexdigest()
        return recipe.read({**usual, **given})

    return read
