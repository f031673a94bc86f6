"""Telling a request of a few rows from a batch, without the cost of checking a batch."""

import itertools
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rowfit._matrix import as_floats, refuse_paths
from rowfit._predictor import FEW_ROWS, Arguments
from rowfit._structs import GivenText, GivenVector
from rowfit._texts import encode

FLOAT32 = np.dtype(np.float32)


def few_texts(X: Any) -> Arguments | None:
    """A request for each text. None, here and below, leaves X to the batch code, which checks any kind of input."""
    if type(X) not in (list, tuple) and getattr(X, "ndim", None) != 1:
        return None
    if not 0 < len(X) <= FEW_ROWS or isinstance(X, np.ma.MaskedArray) or not all(isinstance(text, str) for text in X):
        return None
    if len(X) > 1:  # A client's text gets its answer, even if it names one of the server's files.
        refuse_paths(X)
    return [(GivenText(text, len(text)),) for text in map(encode, X)]


def _few_sparse_rows(X: Any) -> Arguments | None:
    if X.format != "csr" or not X.indptr.dtype == X.indices.dtype == np.int32 or len(X.indptr) != X.shape[0] + 1:
        return None
    indices, values, starts = X.indices, as_floats(X.data), X.indptr.tolist()
    if starts[0] != 0 or starts != sorted(starts) or not starts[-1] == len(indices) == len(values):
        return None
    if indices.view(np.uint32).max(initial=0) >= X.shape[1]:
        return None
    spans = (slice(*ends) for ends in itertools.pairwise(starts))
    return [(GivenVector(indices[own].tobytes(), values[own].tobytes(), own.stop - own.start),) for own in spans]


def few_vectors(X: Any, width: int | None) -> Arguments | None:
    if type(X) is list and 0 < len(X) <= FEW_ROWS and all(type(row) is list and len(row) == width for row in X):
        X = np.array(X, dtype=None if {type(cell) for row in X for cell in row} <= {int, float} else object)
    is_dense = type(X) is np.ndarray
    if not (is_dense or scipy.sparse.issparse(X)) or X.ndim != 2 or X.dtype.kind not in "fiub":
        return None
    rows, columns = X.shape
    if columns != width or not 0 < rows <= FEW_ROWS:
        return None
    if not is_dense:
        return _few_sparse_rows(X)
    values = X if X.dtype == FLOAT32 else as_floats(X)
    if rows == 1:
        return [(GivenVector(None, values.tobytes(), columns),)]
    return [(GivenVector(None, row.tobytes(), columns),) for row in values]


def as_rows(column: bytearray, dtype: type[np.generic], X: Any) -> NDArray[Any]:
    """A column of the answers to X, with a row for each of its rows."""
    return np.frombuffer(column, dtype).reshape(X.shape[0] if hasattr(X, "shape") else len(X), -1)
