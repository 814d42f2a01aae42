"""The database and the controller's state as they were before an upgrade, and putting them back."""

from __future__ import annotations

import tempfile
from pathlib import Path

from .._backup import archive, database, state
from .._host import files
from .._host.commands import Runner
from .._slurm.parse import parse
from .work import Work

_DUMP = "database.sql.gz"


def _scratch(path: Path) -> tempfile.TemporaryDirectory[str]:
    files.make_directory(path.parent, 0o700)
    return tempfile.TemporaryDirectory(prefix=".scratch-", dir=path.parent)


def _state_folder(work: Work) -> Path:
    return Path(work.conf().settings.get("statesavelocation", "/var/spool"))


def save_database(work: Work, path: Path, run: Runner) -> None:
    with _scratch(path) as scratch:
        details = database.dump(work.slurmdbd_conf, Path(scratch, _DUMP), run)
        archive.create(path, {"database": Path(scratch, _DUMP)}, details)
    archive.verify(path)


def save_state(work: Work, path: Path) -> None:
    with _scratch(path) as scratch:
        copy = state.copy(_state_folder(work), Path(scratch, "state"))
        archive.create(path, {"state": copy, "config": Path(work.config_dir)}, {})
    archive.verify(path)


def dump_in(path: Path, folder: Path) -> Path:
    return archive.extract(path, "database", folder) / _DUMP


def restore_database(work: Work, run: Runner) -> str:
    path = work.backup("database")
    name = parse(work.config_file("slurmdbd.conf") or "").settings.get("storageloc", "slurm_acct_db")
    size = archive.verify(path)["details"]["bytes"]
    with _scratch(path) as scratch:
        aside = database.load(dump_in(path, Path(scratch)), name, run, size=size)
    return f"The database is back. What it replaced is in the database {aside}, which you may drop."


def restore_state(work: Work) -> str:
    path, owner = work.backup("state"), work.conf().settings.get("slurmuser", "root")
    with _scratch(path) as scratch:
        aside = state.put(archive.extract(path, "state", Path(scratch)), _state_folder(work), owner)
    return f"slurmctld's state is back. What it replaced is in {aside}, which you may remove."
