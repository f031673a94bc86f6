"""Calling the library: its errors, its warnings, Ctrl-C, and the objects that it makes."""

import ctypes
import itertools
import os
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from rowfit._errors import check, raise_if_failed
from rowfit._library import c
from rowfit._locks import ReadWriteLock, locking
from rowfit._options import Options
from rowfit._structs import Error, MessageCallback
from rowfit._wording import in_python

WARNING = 1
WAKE_SECONDS = 0.1


class RowfitWarning(UserWarning):
    """The category of rowfit's warnings, which report data that was skipped, merged or unknown to the model."""


def warn(message: str) -> None:
    """Issues a warning that points at the nearest line outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = itertools.takewhile(lambda frame: frame.f_globals.get("__package__") == "rowfit", frames)
    warnings.warn(message, RowfitWarning, stacklevel=1 + sum(1 for _ in inside))


class Handle:
    """Owns an object of the library. As an argument it stands for its pointer; `out` stands for where to put one."""

    def __init__(self, kind: str, *borrowed: object) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self.out = ctypes.byref(self._as_parameter_)
        self._borrowed = borrowed
        # At exit another thread may still be using it.
        weakref.finalize(self, getattr(c, f"{kind}_free"), self._as_parameter_).atexit = False  # type: ignore[misc]


class Guarded:
    """An object of the library that some calls change, and that therefore has a lock."""

    def __init__(self, handle: Handle) -> None:
        self._handle, self._lock = handle, ReadWriteLock()

    def _locked(self) -> Any:
        return self._lock.mutex

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return self._handle._as_parameter_


def thread_count(n_jobs: int | None) -> int | None:
    """Reads `n_jobs` as joblib does, except that None means all cores. For all cores it returns None."""
    if n_jobs is None or n_jobs == -1:
        return None
    return n_jobs if n_jobs >= 0 else max(len(os.sched_getaffinity(0)) + 1 + n_jobs, 1)


class Limits(NamedTuple):
    """What a call may use. None is all that the machine has; memory is in bytes, or a text such as "8G"."""

    n_jobs: int | None = None
    max_memory: int | str | None = None
    temp_dir: str | os.PathLike[str] | None = None


def make_context(limits: Limits, messages: list[str]) -> Handle:
    """Its warnings are added to `messages`."""

    def receive(_: object, level: int, text: bytes) -> None:
        if level == WARNING:
            messages.append(in_python(text.decode(errors="replace")))

    threads = thread_count(limits.n_jobs)
    options = Options(
        "context",
        threads=threads,
        max_memory=limits.max_memory,
        temp_dir=limits.temp_dir,
        on_message=MessageCallback(receive),
    )
    context = Handle("context", options)
    check(c.context_create, options, context.out)
    return context


class Call:
    """A context for one call. A callback that raises cancels it, and the exception comes out of `run`."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._messages: list[str] = []
        self._raised: list[BaseException] = []
        self._context = make_context(limits or Limits(), self._messages)

    def guard(self, callback: Callable[..., object]) -> Callable[..., int]:
        raised = self._raised

        def guarded(_: object, *arguments: object) -> int:
            try:
                callback(*arguments)
            except BaseException as exception:
                raised.append(exception)
            return len(raised)

        return guarded

    def _wait_for(self, work: Callable[[], object]) -> None:
        """Runs `work` on another thread, since Python handles no signal while the main thread is in the library."""
        has_ended = threading.Event()

        def run_and_end() -> None:
            try:
                work()
            except BaseException as exception:
                self._raised.append(exception)
            has_ended.set()

        try:
            threading.Thread(target=run_and_end, daemon=True).start()
        except BaseException:  # It may have started, and must not go on unseen.
            c.context_cancel(self._context)
            raise
        interruptions = 0
        while not has_ended.is_set():
            try:
                has_ended.wait(WAKE_SECONDS)
            except BaseException as exception:
                c.context_cancel(self._context)
                self._raised.append(exception)
                interruptions += 1
                if interruptions > 1:  # The thread keeps its arguments alive until it ends.
                    raise

    def run(self, function: Any, *arguments: object) -> None:
        """The context goes before the arguments, and the error after them."""
        error = Error()

        def work() -> None:
            with locking(arguments):
                function(self._context, *arguments, error)

        if threading.current_thread() is threading.main_thread():
            self._wait_for(work)
        else:
            work()
        if self._raised:
            raise self._raised[0]
        for message in self._messages:
            warn(message)
        self._messages.clear()
        raise_if_failed(error)


def call(function: Any, *arguments: object, limits: Limits | None = None) -> None:
    Call(limits).run(function, *arguments)
