"""Calling a module again and again, on a host that may go away meanwhile."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ansible.errors import AnsibleError

from .action import Action

_CALL_SECONDS = 180


class _Silence(BaseException):
    """Not an Exception, which the connection would catch and try again on."""


def _give_up(number: int, frame: FrameType | None) -> None:
    raise _Silence


def _end_if_orphaned() -> None:
    """A task's process outlives an ansible-playbook that is killed, and would work on beside the next run."""
    playbook = multiprocessing.parent_process()
    if playbook and playbook.pid != os.getppid():
        os._exit(1)


class PollingAction(Action):
    def attempt(self, module: str, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """The module's result. A host that gives none is a failure like any other."""
        _end_if_orphaned()
        result: dict[str, Any] = {}
        # SSH can wait for hours on a host that went down in the middle of a call.
        previous = signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(_CALL_SECONDS)
        try:
            result = self._execute_module(module, arguments, task_vars=task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except (AnsibleError, _Silence) as error:
            said = str(error).strip() or f"no answer in {_CALL_SECONDS} s"
            result = result or {"failed": True, "msg": said.splitlines()[-1]}
            self.hang_up()
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, previous)
            # A boot may clear that folder.
            self._connection._shell.tmpdir = None
        return result

    def hang_up(self) -> None:
        with contextlib.suppress(AnsibleError):
            self._connection.reset()


def tries(seconds: float, longest_pause: float = 10) -> Iterator[None]:
    """Yields at once, and then at growing intervals until the time is up."""
    deadline, pause = time.monotonic() + seconds, 1.0
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.3, longest_pause)
        yield
