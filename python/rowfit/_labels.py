"""Giving a matrix the labels that scikit-learn calls y."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rowfit._arrow import import_arrow
from rowfit._errors import check
from rowfit._library import c
from rowfit._matrix import Matrix, as_floats, refuse_masked
from rowfit._texts import make_list, spell

LISTS = (list, tuple, set, frozenset, np.ndarray)


@contextlib.contextmanager
def labelling(*matrices: Matrix | None) -> Iterator[None]:
    """Keeps other threads from giving the matrices other labels or weights."""
    with contextlib.ExitStack() as held:
        for matrix in sorted((own for own in matrices if own is not None), key=id):
            held.enter_context(matrix._labelling)
        yield


def as_labels(y: Any, known: NDArray[Any] | None) -> NDArray[Any]:
    """True and 1 are one label, but two texts, so they take the type of those that are known."""
    refuse_masked(y)
    labels: NDArray[Any] = column_or_1d(y.to_numpy() if hasattr(y, "iloc") else import_arrow(y), warn=True)
    if known is None or "b" not in (labels.dtype.kind, known.dtype.kind):
        return labels
    if known.dtype.kind in "OU":  # A model that was trained on a file has only the texts.
        return labels.astype(str).astype(object)
    return labels.astype(known.dtype) if labels.dtype.kind in "biuf" and np.isin(labels, (0, 1)).all() else labels


def _factorize(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The different labels, and the place of each label among them. Sorting many strings would be slow."""
    if labels.dtype.kind not in "OU":
        return np.unique(labels, return_inverse=True)
    given = labels.tolist()
    places = {label: place for place, label in enumerate(dict.fromkeys(given))}
    return np.array(list(places), labels.dtype), np.fromiter(map(places.__getitem__, given), np.intp, len(given))


class LabelLists(NamedTuple):
    """Any number of labels for each row."""

    labels: NDArray[Any]  # Row after row.
    starts: NDArray[np.uint64]
    columns: NDArray[Any] | None = None  # The label of each, if they came as an indicator matrix.

    @property
    def rows(self) -> int:
        return len(self.starts) - 1


def _of_indicators(y: Any, known: NDArray[Any] | None) -> LabelLists | None:
    if not scipy.sparse.issparse(y) and not np.isin(np.asarray(y), (0, 1)).all():
        return None
    marks = scipy.sparse.csr_array(y if scipy.sparse.issparse(y) else np.asarray(y).astype(bool)) != 0
    columns = np.array(list(y.columns)) if hasattr(y, "columns") else np.arange(marks.shape[1])
    if known is not None and not hasattr(y, "columns"):
        if len(known) != len(columns):
            raise ValueError(f"y has {len(columns)} columns, but the model has {len(known)} labels")
        columns = known
    return LabelLists(columns[marks.indices], marks.indptr.astype(np.uint64), columns)


def as_label_lists(y: Any, known: NDArray[Any] | None, is_multi_label: bool) -> LabelLists | None:
    """None unless `y` is lists of labels, or an indicator matrix. One column is single labels, but for multi-label."""
    if y is None or isinstance(y, str):
        return None
    if len(getattr(y, "shape", ())) == 2:
        return _of_indicators(y, known) if y.shape[1] > 1 else None
    rows = y.to_pylist() if hasattr(y, "to_pylist") else y
    if not hasattr(rows, "__iter__") or not isinstance(next(iter(rows), None), LISTS):
        return None
    if not all(isinstance(row, LISTS) for row in rows):
        raise ValueError("either every row of y is a list of labels, or none; a row with no label has []")
    lists = [sorted(row) if isinstance(row, set | frozenset) else list(row) for row in rows]
    lengths = set(map(len, lists))
    if lengths == {1} and not is_multi_label and type(y) is list:
        return None
    if len(lengths) == 1 and min(lengths) > 1 and (found := _of_indicators(np.array(lists, dtype=object), known)):
        return found
    starts = np.cumsum([0, *map(len, lists)], dtype=np.uint64)
    return LabelLists(np.array([label for row in lists for label in row]), starts)


@contextlib.contextmanager
def weighting(matrix: Matrix, weights: ArrayLike | None) -> Iterator[None]:
    """Gives the rows these weights for one training. With None the matrix keeps its own."""
    if weights is None:
        yield
        return
    values = np.ascontiguousarray(as_floats(np.asarray(weights, dtype=float)))
    if values.shape != (len(matrix),):
        raise ValueError(f"X has {len(matrix)} rows, but sample_weight has the shape {values.shape}")
    check(c.matrix_set_weights, matrix, values)
    try:
        yield
    finally:
        check(c.matrix_set_weights, matrix, None)


def set_labels(matrix: Matrix, y: ArrayLike | LabelLists | None, known: NDArray[Any] | None) -> NDArray[Any] | None:
    """Gives the matrix these labels, and returns the different ones. With None it keeps its own."""
    if y is None and not c.matrix_labels(matrix):
        raise ValueError("PerceptronClassifier requires y to be passed, but the target y is None")
    if y is None:
        return None
    labels = as_labels(y.labels if isinstance(y, LabelLists) else y, known)
    rows = y.rows if isinstance(y, LabelLists) else len(labels)
    if len(labels) and labels.dtype.kind not in "biuU" and set(map(type, labels)) != {str}:
        check_classification_targets(labels)
    if rows != len(matrix):
        raise ValueError(f"X has {len(matrix)} rows, but y has {rows} labels")
    classes, picks = _factorize(labels)
    names = [spell(label) for label in classes.tolist()]
    if "" in names:
        raise ValueError("a label is empty")
    if isinstance(y, LabelLists):
        check(c.matrix_set_label_lists, matrix, make_list(names, picks), y.starts)
    else:
        check(c.matrix_set_labels, matrix, make_list(names, picks))
    return np.asarray(classes)
