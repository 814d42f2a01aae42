"""One build, from the tarball to a published repository, taken a step further by each call."""

from __future__ import annotations

import json
import os
import shutil
import time
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._errors import Refused
from .._host import files
from . import build_log, contents, deb, download, repository, rpm, source, traps
from .recipe import Recipe
from .workshop import UNIT, State, Workshop

# A tree with debug symbols, its installed copy and the packages.
DISK = 3 << 30
_GIB = 1 << 30


@dataclass(frozen=True)
class Outcome:
    done: bool
    changed: bool
    progress: str
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class Record:
    """What a later call must know of a build that was started and has not been reported on."""

    key: str
    started: float
    sha256: str
    traps: list[str]


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    shop: Workshop
    repositories: Path = repository.HOME

    def preview(self) -> Outcome:
        if built := self._published():
            return built
        record = self._record()
        if record and self.shop.state()[0] is State.RUNNING:
            self._refuse_other(record)
            return Outcome(False, True, self._progress(record))
        return Outcome(
            False, True, f"would build Slurm {self.recipe.version} as {self.recipe.package_format}s"
        )

    def advance(self, wait: float) -> Outcome:
        """Start the build or find it again, wait for it a while, and publish it if it has ended."""
        if built := self._published():
            return built
        try:
            with self.shop.locked():
                return self._published() or self._advance(wait)
        except OSError as error:
            raise Refused(f"The builder could not go on: {error}. Mend that, and run again.") from error

    def _advance(self, wait: float) -> Outcome:
        record = self._record()
        if self.shop.state()[0] is State.RUNNING:
            self._refuse_other(record)
        if record is None or record.key != self.recipe.key:
            record = self._start()
        deadline = time.monotonic() + wait
        while (ending := self.shop.state())[0] is State.RUNNING:
            if time.monotonic() >= deadline:
                return Outcome(False, True, self._progress(record))
            time.sleep(1)
        if ending[0] is not State.SUCCEEDED:
            raise self._failure(self._cause(*ending))
        return self._finish(record)

    def _start(self) -> Record:
        recipe, shop = self.recipe, self.shop
        shop.clear()
        free = shutil.disk_usage(shop.home).free
        if free < DISK:
            raise Refused(
                f"{shop.home}: {free / _GIB:.1f} GiB is free, and a build needs {DISK / _GIB:.0f} GiB. "
                "Free some space, or mount a larger disk there."
            )
        try:
            shop.open()
            tarball = shop.scratch / "source"
            digest = download.fetch(recipe, tarball)
            tree = source.unpack(
                tarball, download.shown(recipe.source), recipe.version, shop.work, shop.as_user
            )
            source.apply(recipe.patches, tree, shop.scratch / "patch", shop.as_user)
            met = traps.hdf5(recipe) + traps.compiler(os.environ, shop.unit_environment())
            met += traps.mend_drl_min(tree)
            now = datetime.now(timezone.utc)
            prepare = rpm.prepare if recipe.package_format == "rpm" else deb.prepare
            commands = prepare(recipe, tree, recipe.release(now))
            record = Record(recipe.key, now.timestamp(), digest, met)
            files.write_private(self._record_path, json.dumps(asdict(record)).encode())
            shop.launch(commands, self._log_path)
        except (Refused, OSError):
            shop.clear()
            raise
        return record

    def _finish(self, record: Record) -> Outcome:
        recipe, shop = self.recipe, self.shop
        packages, version = self._checked_packages()
        details = {
            "format": 1,
            "package_format": recipe.package_format,
            "version": recipe.version,
            "package_version": version,
            "features": list(recipe.features),
            "patches": [patch.name for patch in recipe.patches],
            "traps": record.traps,
            "sha256": record.sha256,
        }
        # If this fails, the record stays, and the next call publishes without compiling again.
        repository.publish(recipe.key, recipe.package_format, packages, details, shop.run, self.repositories)
        shop.clear()
        return Outcome(True, True, f"built {version}", details)

    def _checked_packages(self) -> tuple[list[Path], str]:
        """The packages and their version, once every feature has been found in them."""
        recipe, work = self.recipe, self.shop.work
        kind = rpm if recipe.package_format == "rpm" else deb
        packages = sorted(path for path in work.glob(kind.PACKAGES) if source.holds(work, str(path)))
        if not packages:
            raise self._failure(f"The build ended well, but left no {kind.PACKAGES} in {work}.")
        root = work / "contents"
        for package in packages:
            self._ask([*kind.EXTRACT, str(package), str(root)])
        if lacking := list(contents.missing(root, recipe.package_format, recipe.features)):
            raise self._failure(*lacking)
        return packages, self._ask([*kind.VERSION, str(packages[0])])

    def _ask(self, argv: list[str]) -> str:
        done = self.shop.as_user(argv, timeout=300)
        if not done.ok:
            raise self._failure(f"A package that was built cannot be read: {done.said}")
        return done.out.strip()

    def _cause(self, state: State, result: str) -> str:
        name = f"The build of Slurm {self.recipe.version}"
        if state is State.GONE:
            return f"{name} was cut short: the builder was restarted, or {UNIT} was stopped."
        if result != "exit-code":
            return f"{name} was killed ({result}). See journalctl -u {UNIT}."
        return f"{name} failed:\n{build_log.errors(self._log())}"

    def _failure(self, *problems: str) -> Refused:
        """Forget the build, so that it is reported once. Its tree stays until the next one starts."""
        self._record_path.unlink()
        return Refused(
            *problems,
            f"The whole log is {self._log_path} on the builder, and the tree is in {self.shop.work}. "
            "Nothing was published. The next run builds afresh.",
        )

    def _refuse_other(self, record: Record | None) -> None:
        if record is None or record.key != self.recipe.key:
            log = f" (its log is {self.shop.log(record.key)})" if record else ""
            raise Refused(
                f"The builder is busy with a build from other inputs{log}. "
                f"Wait for it, or end it with: systemctl stop {UNIT}"
            )

    def _published(self) -> Outcome | None:
        found = repository.read(self.recipe.key, self.repositories)
        if found is None:
            return None
        details = {name: value for name, value in found.items() if name != "public_key"}
        return Outcome(True, False, "already built", details)

    def _progress(self, record: Record) -> str:
        return build_log.progress(self._log(), time.time() - record.started)

    def _record(self) -> Record | None:
        try:
            return Record(**json.loads(files.text(self._record_path) or ""))
        except (ValueError, TypeError):
            return None

    def _log(self) -> str:
        return files.text(self._log_path) or ""

    @property
    def _record_path(self) -> Path:
        return self.shop.scratch / "record.json"

    @property
    def _log_path(self) -> Path:
        return self.shop.log(self.recipe.key)
