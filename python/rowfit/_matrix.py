"""Matrices and documents: from files, and from and to NumPy, SciPy and pandas."""

import ctypes
import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from rowfit._arrow import import_arrow
from rowfit._call import Guarded, Handle, Limits, call
from rowfit._errors import advising, check
from rowfit._frames import Columns, columns_of_frame, holds_lists, input_options, is_frame, names_of_frame
from rowfit._library import c
from rowfit._locks import ReadWriteLock
from rowfit._options import Options, listed_only
from rowfit._structs import Block, Csr
from rowfit._texts import Paths, Texts, c_paths, is_path, make_list, read_list

ANY_CONTENT, NUMBERS, DOCUMENTS = range(3)
DENSE, SPARSE, TEXT = range(3)
Floats = NDArray[np.float32]
PATHS_TRIED = 16
DATA_FILES = (".npy", ".npz", ".safetensors", ".fvecs", ".parquet", ".jsonl", ".mtx")


def refuse_masked(values: Any) -> None:
    """NumPy drops a mask in converting, and leaves whatever lay under it. The rows of a list may have their own."""
    parts = values if isinstance(values, list | tuple) else (values,)
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError("the array has masked cells; fill them in with filled(), or remove their rows")


def as_floats(values: Any) -> Floats:
    """With no copy, if they are float32 in C order. Too great a value becomes infinite, and is refused later."""
    refuse_masked(values)
    if np.iscomplexobj(values):
        raise ValueError("Complex data not supported")
    with np.errstate(over="ignore"):
        return np.require(values, np.float32, ["C", "A", "E"])


def listed_rows(key: Any) -> Any:
    """The list or mask in `[rows]`, `[rows, :]` or `[rows, ...]`; None for any other index."""
    rows, *others = key if isinstance(key, tuple) and key else (key,)
    takes_all = all(own is Ellipsis or (isinstance(own, slice) and own == slice(None)) for own in others)
    return rows if np.ndim(rows) == 1 and len(others) <= 1 and takes_all else None


class Matrix(Guarded):
    """Rows of numbers or documents in the library's memory, with their names and labels, from `read_matrix`.

    The k-means estimators, `PerceptronClassifier` and `RFN` accept it as `X`. Indexing it with a list of rows or a mask
    returns a matrix of those rows, so scikit-learn can split it into folds.
    """

    def __init__(self, handle: Handle) -> None:
        super().__init__(handle)
        self._label_lock = ReadWriteLock()

    @property
    def _labelling(self) -> Any:
        """A lock that is held from setting labels until they have been used."""
        return self._label_lock.mutex

    def __len__(self) -> int:
        return int(c.matrix_rows(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {f'{len(self)} documents' if self.is_text else f'shape {self.shape}'}>"

    def __getitem__(self, key: Any) -> Any:
        chosen = listed_rows(key)
        if chosen is None:
            raise TypeError("index a Matrix with a list of rows; to_numpy() and to_scipy() give its cells")
        rows, made = np.arange(len(self), dtype=np.uint64)[chosen], Handle("matrix")
        with self._labelling:
            call(c.matrix_take_rows, self, rows, len(rows), made.out)
        return type(self)(made)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns. Documents have 0 columns."""
        return len(self), c.matrix_columns(self)

    @property
    def is_text(self) -> bool:
        """Whether the rows are documents rather than numbers."""
        return bool(c.matrix_storage(self) == TEXT)

    @property
    def row_names(self) -> list[str] | None:
        """The names of the rows, or `None` if they have none."""
        return read_list(c.matrix_row_names(self))

    @property
    def column_names(self) -> list[str] | None:
        """The names of the columns, or `None` if they have none."""
        return read_list(c.matrix_column_names(self))

    @property
    def labels(self) -> list[str] | None:
        """Each row's first label, or `""` for a row without one. It is `None` if the matrix has no labels."""
        with self._labelling:
            return [str(c.matrix_label(self, row, 0)) for row in range(len(self))] if c.matrix_labels(self) else None

    def features(self, **options: Any) -> "Matrix":
        """Returns the numbers that a model would train on, such as the TF-IDF of documents.

        `options` are the estimators' parameters for features, such as `ngrams=2`.
        """
        made = Handle("matrix")
        call(c.features_make, self, Options("feature", **listed_only("feature", options)), made.out)
        return Matrix(made)

    def to_numpy(self) -> Floats:
        """Returns a copy as a dense float32 array."""
        values = np.empty(self.shape, np.float32)
        check(c.matrix_get_block, self, Block(0, 0, *self.shape), values)
        return values

    def to_scipy(self) -> Any:
        """Returns a copy as a SciPy CSR array."""
        if c.matrix_storage(self) != SPARSE:
            return scipy.sparse.csr_array(self.to_numpy())
        cells = ctypes.c_uint64()
        c.matrix_summarize(self, ctypes.byref(cells), None)
        starts, indices = np.empty(len(self) + 1, np.int64), np.empty(cells.value, np.int32)
        values = np.empty(cells.value, np.float32)
        check(c.matrix_get_sparse, self, starts, indices, values)
        return scipy.sparse.csr_array(
            (values, indices, starts.astype(np.int32) if len(values) < 2**31 else starts), self.shape
        )


def read_matrix(
    paths: Paths | Any, *, n_jobs: int | None = None, max_memory: int | str | None = None, **options: Any
) -> Matrix:
    """Reads a matrix or documents from one or more files, or from a data frame.

    The format is detected: a table, lines of text, LIBSVM, Matrix Market or NumPy, among others. `options` are the
    command line's input flags, such as `label_column="spam"`.
    """
    return read_table(import_arrow(paths), ANY_CONTENT, Limits(n_jobs, max_memory), input_options(options))


def read_table(data: Any, content: int, limits: Limits | None, options: Options, labels: Any = None) -> Matrix:
    """Files or a data frame. `labels` is a named column to put beside those of a frame."""
    made = Handle("matrix")
    if is_frame(data):
        names, columns = names_of_frame(data), columns_of_frame(data)
        frame = (
            Columns(names, columns) if labels is None else Columns([*(names or ()), labels.name], [*columns, labels])
        )
        call(c.matrix_from_frame, frame, options, made.out, limits=limits)
    else:
        call(c.matrix_read, *c_paths(data), options, content, made.out, limits=limits)
    return Matrix(made)


def is_numeric(frame: Any) -> bool:
    """Whether a data frame may as well be an array."""
    kinds = map(str, getattr(frame, "dtypes", ["unknown"]))
    return all(kind.startswith(("int", "uint", "float", "bool", "Sparse")) for kind in kinds)


def is_table(data: Any) -> bool:
    """A data frame that is more than an array with numbered columns."""
    if not is_frame(data) or any(str(kind).startswith("Sparse") for kind in getattr(data, "dtypes", ())):
        return False
    return names_of_frame(data) is not None or not is_numeric(data)


def as_csr(sparse: Any) -> Any:
    """SciPy converts without looking at the indices, so they are checked first. The library checks those of CSR."""
    if sparse.ndim != 2:
        raise ValueError(f"Expected 2D input, got sparse input with shape {sparse.shape}. Reshape your data")
    if sparse.format == "coo":
        return scipy.sparse.coo_array((sparse.data, (sparse.row, sparse.col)), sparse.shape).tocsr()
    if sparse.format in ("csc", "bsr"):
        sparse.check_format(full_check=True)
    return sparse.tocsr()


def _from_sparse(sparse: Any, limits: Limits | None) -> Matrix:
    rows = as_csr(sparse)
    kind = np.int32 if rows.indptr.dtype == rows.indices.dtype == np.int32 else np.int64
    arrays = (
        np.require(rows.indptr, kind, ["C", "A"]),
        np.require(rows.indices, kind, ["C", "A"]),
        as_floats(rows.data),
    )
    if arrays[0].shape != (rows.shape[0] + 1,) or arrays[1].ndim != 1 or arrays[1].shape != arrays[2].shape:
        raise ValueError("the sparse matrix is malformed: the lengths of indptr, indices and data do not fit its shape")
    sizes = (ctypes.sizeof(Csr), *rows.shape, len(arrays[2]), arrays[0].itemsize)
    made = Handle("matrix", arrays)
    call(c.matrix_from_csr, Csr(*sizes, *(array.ctypes.data for array in arrays)), made.out, limits=limits)
    return Matrix(made)


def _is_column(data: Any) -> bool:
    return (isinstance(data, Sequence) or getattr(data, "ndim", None) == 1) and len(data) > 0


def _is_file(item: object) -> bool:
    """A bare word that happens to name a folder is a document."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return os.path.isfile(item) or (os.sep in item.strip(os.sep) and os.path.isdir(item))


def are_data_files(data: Any) -> bool:
    """A list of paths whose names say that they hold rows, and so are no documents."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(is_path(item) and os.fspath(item).endswith(DATA_FILES) for item in data)


def refuse_paths(column: Any) -> None:
    first = list(itertools.islice(column, PATHS_TRIED))
    files = [item for item in first if _is_file(item)]
    if 2 * len(files) > len(first):
        raise ValueError(
            f"these are paths, such as {os.fspath(files[0])!r}, not documents; give rowfit.read_matrix(paths) "
            "to read the files as one matrix, or a list of their texts"
        )


def _from_documents(documents: Any, limits: Limits | None) -> Matrix:
    documents = list(documents)
    if set(map(type, documents)) != {str}:
        for number, document in enumerate(documents):
            if not isinstance(document, str):
                raise ValueError(f"document {number} is {document!r}, not a string")
    texts, made = Texts(documents), Handle("matrix")
    call(c.matrix_from_documents, texts.array, len(texts.array), made.out, limits=limits)
    return Matrix(made)


def as_matrix(
    data: Any,
    limits: Limits | None = None,
    content: int = ANY_CONTENT,
    least_rows: int = 1,
    options: Options | None = None,
    keeps_half: bool = False,
) -> Matrix:
    """Any input of an estimator. `options` are for a file or a data frame."""
    if isinstance(data, Matrix):
        return data
    data = import_arrow(data)
    if is_path(data) or (content != DOCUMENTS and are_data_files(data)) or is_table(data):
        with advising(data if content == DOCUMENTS and is_path(data) else None, "one document as [text]"):
            return read_table(data, content, limits, options or input_options({}))
    if scipy.sparse.issparse(data):
        return _from_sparse(data, limits)
    refuse_masked(data)
    if _is_column(data):
        refuse_paths(data)
        if any(isinstance(item, str) for item in data):
            return _from_documents(data, limits)
        if hasattr(data, "ndim") and holds_lists(np.asarray(data)):
            data = list(data)
    checked = check_array(data, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=least_rows)
    if scipy.sparse.issparse(checked):
        matrix = _from_sparse(checked, limits)
    else:
        is_half = keeps_half and checked.dtype == np.float16
        values = np.require(checked, requirements=["C", "A", "E"]) if is_half else as_floats(checked)
        matrix = Matrix(Handle("matrix", values))
        call(
            c.matrix_from_float16 if is_half else c.matrix_from_dense,
            values,
            *values.shape,
            matrix._handle.out,
            limits=limits,
        )
    if names := names_of_frame(data):
        check(c.matrix_set_column_names, matrix, make_list(names))
    return matrix
