"""Locks for objects of the library that some calls change."""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Iterable, Iterator

POLL_SECONDS = 0.001


class ReadWriteLock:
    """One writer, or any number of readers. Readers take the mutex only while there is a writer."""

    def __init__(self) -> None:
        self.mutex = threading.RLock()
        self._readers: list[None] = []
        self._has_writer = False
        self._is_poisoned = False
        _ALL.add(self)

    def __enter__(self) -> None:
        """As a reader."""
        self._readers.append(None)
        if self._has_writer:
            self._readers.pop()
            with self.mutex:
                if self._is_poisoned:
                    raise RuntimeError("this process was forked while another thread trained on these ratings")
                self._readers.append(None)

    def __exit__(self, *_: object) -> None:
        self._readers.pop()

    @contextlib.contextmanager
    def without_readers(self) -> Iterator[None]:
        with self.mutex:
            try:
                self._has_writer = True
                while self._readers:
                    time.sleep(POLL_SECONDS)
                with self if self._is_poisoned else contextlib.nullcontext():
                    yield
            finally:
                self._has_writer = self._is_poisoned

    def _forget_threads(self) -> None:
        self.mutex, self._is_poisoned = threading.RLock(), self._has_writer
        self._readers.clear()


_ALL: "weakref.WeakSet[ReadWriteLock]" = weakref.WeakSet()


def _forget_threads() -> None:
    """Only the thread that forks goes on in the child. The others would never release their locks."""
    for lock in _ALL:
        lock._forget_threads()


os.register_at_fork(after_in_child=_forget_threads)


@contextlib.contextmanager
def locking(arguments: Iterable[object]) -> Iterator[None]:
    """Takes the lock of each argument that has one. Of several that stand for one object, the first decides."""
    guarded = {id(own._lock): own for own in reversed(list(arguments)) if hasattr(own, "_lock")}
    with contextlib.ExitStack() as held:
        for _, own in sorted(guarded.items()):
            held.enter_context(own._locked())  # type: ignore[attr-defined]
        yield
