"""Tables of Polars, pyarrow, DuckDB and anything else that gives an Arrow stream. The library reads them in place."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rowfit._call import Handle, call
from rowfit._errors import check
from rowfit._library import c
from rowfit._structs import COLUMN, Frame, decode
from rowfit._texts import parse_ids, read_list

ARROW_NUMBERS = 5
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ArrowColumn:
    """A rowfit_column, which keeps its frame alive."""

    def __init__(self, record: NDArray[Any], frame: Handle) -> None:
        self.record, self._frame = record, frame
        self.has_numbers = bool(record["type"][0] == ARROW_NUMBERS)

    def __len__(self) -> int:
        return int(self.record["count"][0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """As ids."""
        made = Handle("list")
        check(c.column_texts, self.record, made.out)
        texts = read_list(made._as_parameter_.value) or []
        return parse_ids(texts) if self.has_numbers else np.array(texts, dtype=object)


class ArrowFrame:
    """All rows of a stream, which may be one that can be read only once."""

    def __init__(self, data: Any) -> None:
        handle, capsule = Handle("frame"), data.__arrow_c_stream__()
        call(c.frame_from_arrow, _open_capsule(capsule, b"arrow_array_stream"), handle.out)
        frame = Frame.from_address(handle._as_parameter_.value or 0)
        table = np.frombuffer(ctypes.string_at(frame.columns, frame.width * COLUMN.itemsize), COLUMN)
        names = [decode(ctypes.string_at(*name)) for name in table["name"].tolist()]
        self.columns: list[str] | range = names if frame.has_names else range(frame.width)
        self.arrays = [ArrowColumn(table[place : place + 1], handle) for place in range(frame.width)]
        self.shape: tuple[int, int] = frame.rows, frame.width

    def __len__(self) -> int:
        return self.shape[0]


def import_arrow(data: Any) -> Any:
    """An Arrow table as an `ArrowFrame`, and a lone column as an array. pandas' own stream would need pyarrow."""
    kind = type(data)
    if hasattr(kind, "iloc") or not (hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")):
        return data
    if hasattr(kind, "__array__") and not hasattr(kind, "columns"):
        return np.asarray(data)
    return ArrowFrame(data) if hasattr(kind, "__arrow_c_stream__") else data
