"""What a model prints goes to stderr, so that stdout holds nothing but results."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from pamir_sql.runner.shared_changes import SharedChanges

_STDOUT, _STDERR = 1, 2

_is_model = ContextVar("is_model", default=False)
_switch_in_place = SharedChanges()


@contextmanager
def thread_prints_to_stderr() -> Iterator[None]:
    """For a process that is not ours, such as a notebook: its other threads print as before."""
    with _switch_in_place.in_use() as undo:
        with _switch_in_place.lock:
            if sys.stdout and sys.stderr and not isinstance(sys.stdout, _Switch):
                sys.stdout = switch = _switch_between(sys.stdout, sys.stderr)
                undo.callback(switch.remove)
        token = _is_model.set(True)
        try:
            yield
        finally:
            _is_model.reset(token)


@contextmanager
def process_prints_to_stderr() -> Iterator[None]:
    """For a process of our own: every thread, C code and the child processes too."""
    _flush_stdout()
    real_stdout = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush_stdout()
        os.dup2(real_stdout, _STDOUT)
        os.close(real_stdout)


def worker_prints_to_stderr() -> None:
    """The same for good. A worker ends by being killed, so it must hold nothing back."""
    with suppress(OSError):  # A program without a console has neither descriptor.
        os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr


def flush_c_streams() -> None:
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def _flush_stdout() -> None:
    sys.stdout.flush()
    flush_c_streams()


class _Switch:
    """Stands in for `sys.stdout`, and is stderr to a thread that is calling a model."""

    def __init__(self, stdout: Any, stderr: Any) -> None:
        self._stdout, self._stderr = stdout, stderr

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stderr if _is_model.get() else self._stdout, name)

    def remove(self) -> None:
        if sys.stdout is self:
            sys.stdout = self._stdout


# Kept alive: `print` can crash if `sys.stdout` is freed while another thread writes to it.
_switch_between = lru_cache(maxsize=8)(_Switch)
