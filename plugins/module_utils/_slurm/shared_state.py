"""Proving that controllers share StateSaveLocation: each leaves a new file there, and finds the others'."""

from __future__ import annotations

import os
import pwd
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import Refused
from .._host import files
from .trial_job import Clock

# A network file system may show another client's file a little late.
PATIENCE = 10
_PREFIX = ".weft-proof-"


@dataclass(frozen=True)
class Proof:
    folder: Path
    user: str
    # New in each run, so that no copy of the folder can pass.
    token: str

    def write(self, host: str, *, claim: bool) -> None:
        """`claim` allows a folder that is still root's to be given to the Slurm user."""
        uid, gid = files.required_ids(str(self.folder), self.user)
        # Root may have no rights on the share. What counts is whether the user can write.
        with suppress(OSError):
            made = not self.folder.is_dir()
            files.make_directory(self.folder, 0o700)
            if made or (claim and self.folder.stat().st_uid == 0):
                os.chown(self.folder, uid, gid)
        try:
            with _acting_as(self.user), self._file(host).open("w") as stream:
                stream.write(self.token)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise Refused(
                f"{host}: the user {self.user} cannot write in {self.folder} ({error.strerror}). "
                "Mount StateSaveLocation read-write on every controller, and let that user own it."
            ) from None

    def read(self, host: str, hosts: Sequence[str], clock: Clock) -> None:
        def unseen() -> list[str]:
            return [other for other in hosts if not self._holds_token(other)]

        with _acting_as(self.user):
            if clock.wait(lambda: not unseen(), PATIENCE):
                return
            missing = ", ".join(unseen())
        raise Refused(
            f"{host}: {self.folder} is not shared with {missing}: a file written there does not show here. "
            "A controller without the others' state ends every job when it takes over. Mount one shared "
            "file system on StateSaveLocation on every controller, or list one controller."
        )

    def clear(self) -> None:
        """Also what a killed run has left."""
        with suppress(OSError), _acting_as(self.user):
            for path in self.folder.glob(f"{_PREFIX}*"):
                path.unlink(missing_ok=True)

    def _file(self, host: str) -> Path:
        return self.folder / f"{_PREFIX}{files.sha256(f'{self.token} {host}'.encode())[:16]}"

    def _holds_token(self, host: str) -> bool:
        try:
            # Listing the folder makes an NFS client forget that the file was missing.
            path = self._file(host)
            return path in self.folder.iterdir() and files.text(path) == self.token
        except OSError:
            return False


@contextmanager
def _acting_as(user: str) -> Iterator[None]:
    files.required_ids("StateSaveLocation", user)
    entry, uid, gid, groups = pwd.getpwnam(user), os.geteuid(), os.getegid(), os.getgroups()
    if entry.pw_uid == uid:
        yield
        return
    os.initgroups(user, entry.pw_gid)
    os.setegid(entry.pw_gid)
    os.seteuid(entry.pw_uid)
    try:
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)
        os.setgroups(groups)
