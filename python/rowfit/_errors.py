"""The library's errors as exceptions."""

import contextlib
import errno
from collections.abc import Iterator
from typing import Any

from rowfit._library import c
from rowfit._locks import locking
from rowfit._structs import Error
from rowfit._wording import in_python, parameter_of

OPTION, INPUT, IO, MEMORY, DIVERGED, CANCELLED, STOPPED, LIMIT = range(1, 9)
EXCEPTIONS: dict[int, type[BaseException]] = {
    OPTION: ValueError,
    INPUT: ValueError,
    LIMIT: ValueError,
    IO: OSError,
    MEMORY: MemoryError,
    DIVERGED: FloatingPointError,
    CANCELLED: KeyboardInterrupt,
    STOPPED: KeyboardInterrupt,
}
OF_FILES = {errno.ENOENT: FileNotFoundError, errno.EACCES: PermissionError, errno.EISDIR: IsADirectoryError}


def exception_of(error: Error) -> BaseException:
    """The exception for an error. Its `parameter` names the parameter at fault, or is None."""
    option = (c.error_option(error) or b"").decode()
    status = MEMORY if error.status == LIMIT and option == "max-memory" else error.status
    kind = OF_FILES.get(c.error_errno(error)) or EXCEPTIONS.get(status, RuntimeError)
    exception = kind(in_python(error.message.decode(errors="replace")))
    vars(exception)["parameter"] = parameter_of(option) if option else None
    return exception


def raise_if_failed(error: Error) -> None:
    if error.status:
        raise exception_of(error)


@contextlib.contextmanager
def advising(given: object, advice: str) -> Iterator[None]:
    """Adds advice to a FileNotFoundError if `given` is a string, which may have been meant as a text."""
    try:
        yield
    except FileNotFoundError as error:
        if not isinstance(given, str):
            raise
        raise FileNotFoundError(f"{error}; a string is a path, so give {advice}") from None


def check(function: Any, *arguments: object) -> None:
    """Calls a quick function that needs no context. The error goes after the arguments."""
    error = Error()
    with locking(arguments):
        function(*arguments, error)
    raise_if_failed(error)
