"""Python's strings, ids and paths as the library takes them, and back."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from rowfit._call import Handle
from rowfit._errors import check
from rowfit._library import c
from rowfit._options import c_string
from rowfit._structs import TEXT, decode

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def c_paths(paths: Paths) -> tuple[Any, int]:
    encoded = [c_string(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return (ctypes.c_char_p * len(encoded))(*encoded), len(encoded)


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_missing(value: object) -> bool:
    return value is None or (
        not isinstance(value, str | bytes | list | np.ndarray) and str(value) in ("nan", "<NA>", "NaT")
    )


def spell(value: object) -> str:
    """An id or a label as a file would have it. 7.0 is 7, because a table of numbers has only floats."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return decode(value)
    if is_missing(value):
        raise ValueError(f"an id or a label is missing: it is {value}")
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


class Texts:
    """An array of rowfit_text, with the bytes that it points into."""

    def __init__(self, values: Iterable[object]) -> None:
        """Joining them and looking for the joints is many times faster than encoding each."""
        strings: list[Any] = values if isinstance(values, list) else list(values)
        try:
            joined = "\0".join(strings)
        except TypeError:
            joined = "\0".join(strings := list(map(spell, strings)))
        self._bytes = np.frombuffer(encode(joined) + b"\0", np.uint8)
        ends = np.flatnonzero(self._bytes == 0)
        if len(ends) != len(strings):
            ends = np.cumsum([len(encode(string)) + 1 for string in strings], dtype=np.intp) - 1
        sizes = np.diff(ends, prepend=-1) - 1
        self.array: NDArray[Any] = np.empty(len(strings), TEXT)
        self.array["data"], self.array["size"] = ends - sizes + self._bytes.ctypes.data, sizes


def make_list(strings: Iterable[str], picks: NDArray[np.intp] | None = None) -> Handle:
    """A rowfit_list of the strings, or of those that `picks` numbers."""
    texts, made = Texts(strings), Handle("list")
    array = texts.array if picks is None else texts.array[picks]
    check(c.list_create, array, len(array), made.out)
    return made


def read_list(address: int | None) -> list[str] | None:
    return [str(c.list_at(address, i)) for i in range(c.list_count(address))] if address else None


def as_integers(texts: Sequence[str]) -> NDArray[Any] | None:
    """The numbers, if every text is one as Python would write it."""
    try:
        values = [int(text) for text in texts]
        is_unsigned = max(values, default=0) >= 2**63 and min(values) >= 0
        numbers = np.array(values, np.uint64 if is_unsigned else np.int64)
    except (ValueError, OverflowError):
        return None
    return numbers if list(map(str, numbers.tolist())) == list(texts) else None


def parse_ids(texts: Sequence[str]) -> NDArray[Any]:
    """Ids or labels from a file: integers if all of them are, and otherwise strings."""
    numbers = as_integers(texts)
    return np.array(texts, dtype=object) if numbers is None else numbers
