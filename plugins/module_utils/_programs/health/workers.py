"""Running checks side by side, each in a process that can be left behind.

A process that touches a dead file system may never return, even from SIGKILL. So nothing here waits
for one to end.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from .config import CHECK_SECONDS


@dataclass(frozen=True)
class Check:
    name: str
    look: Callable[[], list[str]]
    seconds: float = CHECK_SECONDS
    # Whether no answer is itself a fault, as from a mount. If not, it leaves the question open.
    must_answer: bool = False


@dataclass(frozen=True)
class Finding:
    name: str
    faults: list[str] = field(default_factory=list)
    # Why the check came to no verdict.
    doubt: str = ""


def run_all(checks: Sequence[Check], locks: Path | None) -> list[Finding]:
    """With a folder for `locks`, a check that still hangs from an earlier run is not started again."""
    started: list[tuple[Check, int, int, float]] = []
    try:
        for check in checks:
            reader, writer = os.pipe()
            pid = os.fork()
            if pid == 0:
                _work(check, writer, locks)
            os.close(writer)
            started.append((check, pid, reader, time.monotonic() + check.seconds))
        answers = {}
        for _, pid, reader, deadline in sorted(started, key=lambda worker: worker[3]):
            answers[pid] = _read(reader, deadline)
        return [_finding(check, answers[pid]) for check, pid, _, _ in started]
    finally:
        for _, pid, reader, _ in started:
            os.close(reader)
            # The group holds what a site check has started. A worker that is slow to start has none yet.
            for kill in (os.kill, os.killpg):
                with contextlib.suppress(OSError):
                    kill(pid, signal.SIGKILL)


def take_lock(path: Path) -> bool:
    """Lock a file for as long as this process lives. False if another process has it."""
    try:
        fcntl.flock(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        # A node whose /run is full or broken needs its checks all the more.
        pass
    return True


def _work(check: Check, writer: int, locks: Path | None) -> NoReturn:
    try:
        os.setsid()
        # slurmd reads the program's output until every copy of the pipe is closed.
        null = os.open(os.devnull, os.O_RDWR)
        writer = fcntl.fcntl(writer, fcntl.F_DUPFD_CLOEXEC, 3)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        for other in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
            if other > 2 and other != writer:
                with contextlib.suppress(OSError):
                    os.close(other)
        answer: list[str] | str | None = None
        if locks is None or take_lock(locks / f"{hashlib.sha256(check.name.encode()).hexdigest()[:16]}.lock"):
            try:
                answer = check.look()
            except Exception as error:
                answer = f"{type(error).__name__}: {error}"
        with os.fdopen(writer, "w") as pipe:
            json.dump(answer, pipe)
    finally:
        os._exit(0)


def _read(reader: int, deadline: float) -> bytes:
    """All that a worker wrote, or JSON's null if it has not finished by the deadline."""
    data = b""
    while select.select([reader], [], [], max(0.0, deadline - time.monotonic()))[0]:
        chunk = os.read(reader, 65536)
        if not chunk:
            return data
        data += chunk
    return b"null"


def _finding(check: Check, data: bytes) -> Finding:
    try:
        answer = json.loads(data)
    except ValueError:
        return Finding(check.name, doubt="its process was killed")
    if answer is None:
        silent = f"gives no answer in {check.seconds:g} s"
        if check.must_answer:
            return Finding(check.name, [f"{check.name} {silent}"])
        return Finding(check.name, doubt=silent)
    return Finding(check.name, doubt=answer) if isinstance(answer, str) else Finding(check.name, answer)
