"""Data frames as the library reads them, which is by the rules of a file."""

import ctypes
import itertools
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowfit._arrow import ArrowColumn, ArrowFrame, import_arrow
from rowfit._library import c
from rowfit._options import Options, c_string, listed_only
from rowfit._structs import COLUMN, TEXT, Frame
from rowfit._texts import Texts, is_missing, spell

SAMPLE_ROWS = 200
TYPES = {TEXT: 0, np.dtype(np.int64): 1, np.dtype(np.float64): 2, np.dtype(np.float32): 3}
FIELDS = ["type", "values", "count", "step", "starts"]


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def names_of_frame(data: Any) -> list[str] | None:
    """Its header, if it is a data frame whose columns are all named by strings."""
    names = list(getattr(data, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def columns_of_frame(data: Any) -> list[Any]:
    """In pandas, names may repeat."""
    if isinstance(data, ArrowFrame):
        return list(data.arrays)
    return [column for _, column in data.items()] if hasattr(data, "items") else [data[name] for name in data.columns]


def as_array(column: Any) -> NDArray[Any]:
    column = import_arrow(column)
    return np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else column)


def holds_lists(values: NDArray[Any]) -> bool:
    first = next((cell for cell in values if not is_missing(cell)), None) if values.dtype == object else None
    return values.ndim == 1 and isinstance(first, list | tuple | np.ndarray)


def _unnested(cells: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """The items of all lists, and where each list starts."""
    lists = [
        cell if isinstance(cell, list | tuple | np.ndarray) else () if is_missing(cell) else [cell] for cell in cells
    ]
    starts, filled = np.cumsum([0, *map(len, lists)], dtype=np.uint64), [own for own in lists if len(own)]
    if not filled or any(
        isinstance(item, str | list | dict | None) for own in filled[:SAMPLE_ROWS] for item in own[:1]
    ):
        return np.fromiter(itertools.chain.from_iterable(filled), object), starts
    items = np.concatenate(filled)
    is_numeric = items.dtype == object and all(isinstance(item, int | float | None) for item in items)
    return items.astype(float) if is_numeric else items, starts


def _as_flag(value: Any) -> Any:
    parts = [f"{name}={weight}" for name, weight in value.items()] if isinstance(value, Mapping) else value
    return ",".join(map(str, parts)) if isinstance(parts, list | tuple) else value


def as_seconds(column: Any) -> NDArray[Any] | None:
    """A column of dates as Unix times, which take a fraction of the time to pass. Any other gives None."""
    if getattr(getattr(column, "dtype", None), "kind", "") != "M":
        return None
    moments = column.dt.tz_convert(None) if getattr(column.dtype, "tz", None) and hasattr(column, "dt") else column
    seconds = (np.asarray(moments) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.asarray(seconds, np.int64 if (seconds == np.floor(seconds)).all() else np.float64)


def input_options(
    options: dict[str, Any],
    model: Any = None,
    training: Any = None,
    goes_on: bool = False,
    checkpoint: Any = None,
    **kept: int,
) -> Options:
    """A list is several columns, and a dictionary weighs events. The rest is as in rowfit_input_options."""
    joined = {name: _as_flag(own) for name, own in options.items()}
    version = c.path_format_version(c_string(checkpoint)) if checkpoint else 0
    unlisted = {"model": model, "training": training, "goes_on": int(goes_on), "format_version": version}
    return Options("input", **listed_only("input", joined), **unlisted, **kept)


class Columns(Frame):
    """A rowfit_frame, with the memory that it points into. Columns that are not in `whole` have only the sample."""

    def __init__(
        self, names: Sequence[str] | None, columns: Sequence[Any], whole: Container[int] | None = None
    ) -> None:
        self._kept: list[object] = [spelt := Texts(names or [""] * len(columns))]
        table = np.zeros(len(columns), COLUMN)
        table["name"] = spelt.array
        for place, column in enumerate(columns):
            self._kept.append(column)
            if isinstance(column, ArrowColumn):
                table[FIELDS][place] = column.record[FIELDS][0].tolist()
                continue
            cells = as_array(
                column if whole is None or place in whole else getattr(column, "iloc", column)[:SAMPLE_ROWS]
            )
            items, starts = _unnested(cells) if holds_lists(cells) else (cells, None)
            values = self._typed(items)
            self._kept += values, starts
            first = 0 if starts is None else starts.ctypes.data
            table[FIELDS][place] = TYPES[values.dtype], values.ctypes.data, len(cells), values.strides[0], first
        self._kept.append(table)
        rows = len(columns[0]) if columns else 0
        super().__init__(ctypes.sizeof(Frame), rows, len(columns), table.ctypes.data, names is not None)

    def _typed(self, values: NDArray[Any]) -> NDArray[Any]:
        kind = values.dtype.kind
        if values.ndim != 1 or kind == "c":
            raise ValueError("Complex data not supported" if kind == "c" else "each column needs one value a row")
        if kind == "i" or (kind == "u" and values.max(initial=0) < 2**63):
            return np.require(values, np.int64, "A")
        if kind == "f":
            return np.require(values, np.float32 if values.itemsize <= np.float32().itemsize else np.float64, "A")
        cells = (values.astype(str) if kind in "Mm" else values).tolist()
        if kind == "M":  # As the library spells Arrow's times.
            cells = [
                re.sub(r"(T00:00:00)?(\.0+)?$", "", cell, count=1).replace("T", " ", cell != "NaT") for cell in cells
            ]
        if kind in "Mm" or set(map(type, cells)) != {str}:
            cells = ["" if is_missing(cell) or (kind in "Mm" and cell == "NaT") else spell(cell) for cell in cells]
        self._kept.append(texts := Texts(cells))
        return texts.array
