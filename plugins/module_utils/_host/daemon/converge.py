"""Bringing one daemon into line, and back to how it was if it does not answer afterwards."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..._errors import Refused
from .. import files
from ..commands import Runner
from ..systemd import Service
from .diff import describe, note
from .inspect import SILENT, Gap, find_gap, lagging, silence
from .log import Log
from .records import Records, Undo
from .spec import File, Spec

# How long a daemon gets to pick up its watched files by itself.
GRACE_SECONDS = 8.0
# A signal to reload returns at once, and the daemon may die of the new files a moment later.
SETTLE_SECONDS = 1.0
# All of a URL but its scheme and host may be a credential, as in a webhook's.
_URL = re.compile(r'(://)(?:[^\s/"]*@)?([^\s/?#"\\]*)[^\s"\\]*')


@dataclass(frozen=True)
class Outcome:
    changed: bool
    action: str
    reasons: list[str]
    diff: list[dict[str, str]]


@dataclass
class Daemon:
    spec: Spec
    contents: Mapping[str, bytes]
    records: Records
    run: Runner
    timeout: float = 60
    log_file: str | None = None
    # A pattern in the daemon's log that means it will not come up, and what to tell the admin then.
    hints: Mapping[str, str] = field(default_factory=dict)
    # Given the action once the daemon answers after a change. If it raises Refused, the change is undone.
    confirm: Callable[[str], None] = lambda action: None
    # For a daemon whose reload keeps the value of a setting that is gone again.
    undo_by_restart: bool = False

    @property
    def _service(self) -> Service:
        return Service(self.spec.name, self.run)

    def _new_log(self) -> Log:
        return Log(self._service, self.log_file, self.hints)

    def preview(self) -> Outcome:
        gap = find_gap(self.spec, self.records, self.run)
        last = self.records.spec()
        behind = lagging(self.spec, self.run)
        # Watched files that are about to change reach the daemon with no help from us.
        if behind and gap.action == "none" and (last is None or lagging(last, self.run)):
            gap.need("restart", behind)
        self._require_room(gap)
        return self._outcome(gap)

    def converge(self) -> Outcome:
        with self.records.locked():
            log = self._new_log()
            gap = find_gap(self.spec, self.records, self.run)
            brings_unit = any(file.path.endswith(f"/{self.spec.name}.service") for file in self.spec.files)
            if self.spec.service and not gap.status.exists and not brings_unit:
                raise Refused(f"There is no service {self.spec.name} on this host. Is it installed?")
            if self.spec.watch and gap.action == "none":
                self._await_watched(gap)
            self._require_room(gap)
            outcome = self._outcome(gap)
            if gap:
                self._await_reload(gap)
                touched = self.records.undo() is not None
                undo = self._prepare_undo(gap)
                try:
                    self._write(gap)
                    touched = True
                    self._drive(gap.action, self.spec)
                    self.confirm(gap.action)
                    if gap.enable:
                        self._systemctl("enable")
                except (Refused, OSError) as error:
                    said = self._account(log) if self.spec.service else []
                    raise Refused(
                        f"{self.spec.name}: {error}", *said, *self._take_back(undo, touched)
                    ) from None
            self.records.save_spec(self.spec)
            self.records.clear_undo()
            return outcome

    def _require_room(self, gap: Gap) -> None:
        if gap.status.active and gap.action != "none":
            self.spec.require_room()

    def _account(self, log: Log) -> list[str]:
        """The remedies are Weft's own words, and may well name a password's setting."""
        return [*self._without_secrets(log.last_words()), *log.remedies()]

    def _without_secrets(self, said: list[str]) -> list[str]:
        secrets = [file.redact for file in self.spec.files if file.redact]
        lines = (line for text in said for line in text.split("\n"))
        if any(file.secret for file in self.spec.files):
            lines = (_URL.sub(r"\1\2", line) for line in lines)
        return [line for line in lines if not any(re.search(secret, line) for secret in secrets)]

    def _outcome(self, gap: Gap) -> Outcome:
        action = "start" if gap.action != "none" and not gap.status.active else gap.action
        diff = describe(gap, self.contents)
        if action != "none":
            diff.append(note(f"{self.spec.name}: {action}, because {'; '.join(gap.reasons)}"))
        if gap.enable:
            diff.append(note(f"{self.spec.name}: start at boot"))
        return Outcome(bool(gap), action, gap.reasons, diff)

    def _await_watched(self, gap: Gap) -> None:
        last = self.records.spec()
        if last and last.watch == self.spec.watch and not lagging(self.spec, self.run):
            return
        _poll(lambda: lagging(self.spec, self.run), GRACE_SECONDS)
        if not self.spec.loaded_at:
            time.sleep(SETTLE_SECONDS)
        problem = lagging(self.spec, self.run) or silence(self.spec.probe, self.spec.probe_match, self.run)
        if problem:
            gap.need("restart", problem)

    def _await_reload(self, gap: Gap) -> None:
        """slurmd loses a SIGTERM that comes while it reconfigures. It answers when that is over."""
        if gap.action == "restart" and gap.status.active and SILENT not in gap.reasons:
            silence(self.spec.probe, self.spec.probe_match, self.run)

    def _prepare_undo(self, gap: Gap) -> Undo:
        # What an unfinished change saved is older than what is on disk, and is the last that worked.
        undo = self.records.undo() or Undo(was_active=gap.status.active)
        undo.action = gap.action
        last = self.records.spec()
        ours = {file.path: file.sha256 for file in last.files} if last else {}
        for file in gap.files:
            found = files.read(Path(file.path))
            if file.path in undo.files:
                continue
            undo.files[file.path] = found
            if found and files.sha256(found.data) not in (ours.get(file.path), file.sha256):
                self.records.keep_replaced(file.path, found.data)
        for directory in gap.directories:
            if Path(directory.path).is_dir():
                status = Path(directory.path).stat()
                undo.owners.setdefault(directory.path, [status.st_uid, status.st_gid])
        self.records.save_undo(undo)
        return undo

    def _write(self, gap: Gap) -> None:
        for directory in gap.directories:
            files.make_directory(Path(directory.path), directory.mode)
            files.hand_over(Path(directory.path), *files.required_ids(directory.path, directory.owner))
        for file in gap.files:
            if file.absent:
                files.put(Path(file.path), None)
                continue
            uid, gid = files.required_ids(file.path, file.owner, file.group)
            wanted = files.Snapshot(self.contents[file.path], uid, gid, file.mode)
            files.put(Path(file.path), wanted, self._validator(file))

    def _validator(self, file: File) -> Callable[[Path], None]:
        def validate(staged: Path) -> None:
            if file.validate:
                result = self.run([word.replace("%s", os.fspath(staged)) for word in file.validate])
                if not result.ok:
                    raise Refused(f"{file.validate[0]} rejects the new {file.path}: {result.said}")

        return validate

    def _drive(self, action: str, spec: Spec) -> None:
        if action == "none":
            return
        if action == "restart":
            self._service.reread_units()
            self._service.do("reset-failed")
            self._systemctl("restart")
            # What the old process said as it ended is no fault of the new one.
            log = self._new_log()
        else:
            log = self._new_log()
            result = self.run(spec.reload or ["systemctl", "reload", "--", spec.name], timeout=self.timeout)
            if not result.ok:
                raise Refused(f"the reload failed: {result.said}")
            time.sleep(SETTLE_SECONDS)

        def problem() -> str | None:
            if self._service.status().dead:
                raise Refused(f"it stopped after the {action}.")
            unanswered = silence(spec.probe, spec.probe_match, self.run)
            if unanswered and log.remedies():
                raise Refused(f"it does not answer after the {action}.")
            return unanswered or lagging(spec, self.run) or silence(spec.loaded, spec.loaded_match, self.run)

        last = _poll(problem, self.timeout)
        if last:
            raise Refused(f"no good answer within {self.timeout:g} s of the {action}. {last}")

    def _systemctl(self, verb: str) -> None:
        result = self._service.do(verb, self.timeout + 30)
        if not result.ok:
            raise Refused(f"systemctl {verb} failed. {result.said.partition('See ')[0]}".strip())

    def _take_back(self, undo: Undo, touched: bool) -> list[str]:
        if not undo.files and not undo.owners:
            self.records.clear_undo()
            return []
        try:
            if self.undo_by_restart and undo.action == "reload":
                undo.action = "restart"
                self.records.save_undo(undo)
            for path, old in undo.files.items():
                files.put(Path(path), old)
            for path, (uid, gid) in undo.owners.items():
                files.hand_over(Path(path), uid, gid)
        except OSError as error:
            return [f"The previous files could not be put back: {error}. The next run will try again."]
        try:
            if undo.was_active:
                self._revive(undo.action if touched else "none")
            elif self.spec.service:
                self._service.do("stop")
                self._service.reread_units()
        except Refused as error:
            ending = f", but {self.spec.name} is not: {error}"
        else:
            ending = f", and {self.spec.name} runs." if undo.was_active else "."
        self.records.clear_undo()
        return [f"The previous files are back{ending}"]

    def _revive(self, action: str) -> None:
        last = replace(self.records.spec() or self.spec, watch={})
        if action == "reload" and self._service.status().active:
            try:
                return self._drive("reload", last)
            except Refused:
                pass
        return self._drive("none" if action == "none" else "restart", last)


def _poll(problem: Callable[[], str | None], seconds: float) -> str | None:
    deadline = time.monotonic() + seconds
    pause = 0.1
    while (found := problem()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 1.0)
    return found
