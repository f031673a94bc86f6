"""Structs of options, filled through the library's own tables."""

import ctypes
import os
from typing import Any

import numpy as np

from rowfit._errors import check
from rowfit._library import c
from rowfit._structs import UNLISTED, decode
from rowfit._tables import CHOICE, FLAG, REAL, TEXT, table_of

TEXT_SIZE = 32


def c_string(text: str | bytes | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def _as_text(value: Any) -> bytes:
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    return c_string(value if isinstance(value, bytes | os.PathLike) else str(value))


class Options:
    """A struct with its defaults, and these values. One that is None keeps its default."""

    def __init__(self, kind: str, **values: Any) -> None:
        table, rows = table_of(kind)
        self._as_parameter_ = ctypes.create_string_buffer(ctypes.string_at(table.defaults, table.size), table.size)
        self._kept: list[object] = []
        for name, value in values.items():
            place = UNLISTED.get(kind, {}).get(name)
            if place is None:
                listed_only(kind, {name: value})
            if value is not None and place is not None:
                self._kept.append(value)
                address = ctypes.cast(getattr(value, "_as_parameter_", value), ctypes.c_void_p).value
                ctypes.c_void_p.from_buffer(self._as_parameter_, place).value = address
            elif value is not None:
                self._kept.append(_as_text(bool(value) if rows[name].type == FLAG and value in (0, 1) else value))
                check(c.option_set, rows[name], self, table.size, self._kept[-1])


def listed_only(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    """Refuses names that the table does not list, so that a user's options cannot set a pointer."""
    rows = table_of(kind)[1]
    for name in given.keys() - rows.keys():
        raise TypeError(f"{name!r} is not one of the options: {', '.join(rows)}")
    return given


def read_options(kind: str, struct: int | None = None) -> dict[str, Any]:
    """The values at an address, or the defaults."""
    table, rows = table_of(kind)
    kinds: dict[int, Any] = {REAL: float, FLAG: b"true".__eq__, CHOICE: decode, TEXT: decode}
    buffer = ctypes.create_string_buffer(TEXT_SIZE)
    texts = {name: c.option_get(row, struct or table.defaults, table.size, buffer) for name, row in rows.items()}
    return {name: None if text is None else kinds.get(rows[name].type, int)(text) for name, text in texts.items()}
