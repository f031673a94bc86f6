"""The library's results and reports, as the command's JSON has them."""

import ctypes
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowfit._call import Handle
from rowfit._library import c
from rowfit._structs import Figure, ResultColumn, Results

TEXT = 0
DTYPES = (np.uint32, np.int32, np.int64, np.float32, np.float64)


def each(function: Callable[[Any, int], int | None], owner: Any) -> Iterator[int]:
    """The addresses that a function gives until it gives NULL."""
    index = 0
    while address := function(owner, index):
        yield address
        index += 1


def or_none(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


def numbers_of(address: int, count: int) -> NDArray[Any]:
    """A copy of a column's first values. Those of text are numbers too."""
    column = ResultColumn.from_address(address)
    dtype = np.dtype(DTYPES[column.type])
    return np.frombuffer(bytearray(ctypes.string_at(column.values, count * dtype.itemsize)), dtype)


def _values_of(address: int, count: int) -> list[Any]:
    if ResultColumn.from_address(address).type != TEXT:
        return list(map(or_none, numbers_of(address, count).tolist()))
    return [str(c.result_text(address, index)) for index in range(count)]


def records_of(address: int) -> list[dict[str, Any]]:
    """A dictionary for each row."""
    results = Results.from_address(address)
    count = results.rows
    starts = results.starts[: count + 1] if results.starts else [row * results.width for row in range(count + 1)]
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for place in each(c.results_column, address):
        column = ResultColumn.from_address(place)
        values = _values_of(place, starts[-1] if column.list_name else count)
        if column.list_name:
            values = [values[begin:end] for begin, end in itertools.pairwise(starts)]
        for row, value in zip(rows, values, strict=True):
            row[(column.list_name or column.name).decode()] = value
    for place in each(c.results_nested, address):
        nested = Results.from_address(place)
        names = [ResultColumn.from_address(column).name.decode() for column in each(c.results_column, place)]
        for row, lists in zip(rows, records_of(place), strict=True):
            fields = zip(*lists.values(), strict=True)
            records = [dict(zip(names, own, strict=True)) if nested.row_name else list(own) for own in fields]
            row[nested.name.decode()] = records
    return rows


def read_report(report: Handle) -> dict[str, Any]:
    figures = map(Figure.from_address, each(c.report_figure, report))
    found = {own.name.decode(): int(own.value) if own.is_count else or_none(own.value) for own in figures}
    table = c.report_table(report)
    return found | ({Results.from_address(table).name.decode(): records_of(table)} if table else {})
