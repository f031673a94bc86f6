"""Shared embeddings."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rowfit._call import Handle, call
from rowfit._errors import check
from rowfit._library import c
from rowfit._matrix import Floats, Matrix, as_floats, as_matrix, listed_rows, refuse_masked
from rowfit._model import bytes_of, from_bytes
from rowfit._options import c_string
from rowfit._structs import Block
from rowfit._texts import PathLike

ALL = slice(None)


def _made(function: Any, *arguments: object) -> "EmbeddingMatrix":
    made = Handle("matrix")
    call(function, *arguments, made.out)
    return EmbeddingMatrix(made)


def _range_of(index: Any, count: int) -> range:
    chosen = range(count)[index] if isinstance(index, slice) else range(first := range(count)[index], first + 1)
    if chosen.step != 1:
        raise IndexError("a slice of an EmbeddingMatrix takes no step")
    return chosen


class EmbeddingMatrix(Matrix):
    """A dense matrix whose rows consist of shared vectors, each stored only once, as `embed` returns it.

    Each row is a sequence of slots, and each slot is empty or refers to a vector. Estimators train on the matrix
    without expanding it. Indexing with integers and slices reads or writes dense values, and indexing with a list of
    rows returns an `EmbeddingMatrix` that shares the vectors. `X @ weights` multiplies it by a dense array.
    """

    @classmethod
    def from_tokens(cls, tokens: ArrayLike, vectors: ArrayLike) -> "EmbeddingMatrix":
        """Builds a matrix from token ids. `tokens[row, slot]` is a row number of `vectors`, or -1 for an empty slot."""
        refuse_masked(tokens)
        ids, table = np.asarray(tokens), as_floats(vectors)
        if ids.ndim != 2 or ids.dtype.kind not in "iu" or table.ndim != 2:
            raise ValueError("the tokens must be a matrix of integers, and the vectors a matrix")
        if ids.size and not -1 <= int(ids.min()) <= int(ids.max()) < len(table):
            raise ValueError(f"a token must be -1, or the number of one of the {len(table)} vectors")
        return _made(c.embedded_from_tokens, ids.astype(np.uint32, order="C"), *ids.shape, table, *table.shape)

    @classmethod
    def from_dense(cls, X: Any, dim: int) -> "EmbeddingMatrix":
        """Splits the rows of `X` into slots of `dim` values each, and stores equal vectors only once."""
        return _made(c.embedded_from_matrix, as_matrix(X), dim)

    @classmethod
    def load(cls, path: PathLike) -> "EmbeddingMatrix":
        """Loads a matrix that `save` or `rowfit embed` wrote."""
        return _made(c.embedded_load, c_string(path))

    def save(self, path: PathLike) -> None:
        """Writes the matrix to a file, without expanding it."""
        call(c.embedded_save, self, c_string(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (EmbeddingMatrix.load, bytes_of(self.save))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.to_numpy(), dtype)

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return int(c.embedded_dim(self))

    @property
    def slots(self) -> int:
        """The number of slots in each row."""
        return int(c.embedded_slots(self))

    @property
    def n_vectors(self) -> int:
        """The number of vectors that are stored."""
        return int(c.embedded_vectors(self))

    @property
    def nbytes(self) -> int:
        """The memory that the slots and the vectors take, in bytes."""
        return int(c.embedded_bytes(self))

    def _block(self, key: Any) -> tuple[Block, tuple[int, ...]]:
        """The cells of an index, and the shape that NumPy would give them."""
        indices = key if isinstance(key, tuple) else (key, slice(None))
        rows, columns = ranges = [_range_of(index, count) for index, count in zip(indices, self.shape, strict=True)]
        shape = tuple(len(own) for own, index in zip(ranges, indices, strict=True) if isinstance(index, slice))
        return Block(rows.start, columns.start, len(rows), len(columns)), shape

    def __getitem__(self, key: Any) -> Any:
        if listed_rows(key) is not None:
            return super().__getitem__(key)
        block, shape = self._block(key)
        values = np.empty(shape, np.float32)
        check(c.matrix_get_block, self, block, values)
        return values[()]

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        refuse_masked(values)
        block, shape = self._block(key)
        if np.ndim(values) == 0:
            check(c.embedded_fill, self, block, float(as_floats(values).item()))
        elif block.rows and block.columns:
            source = as_matrix(np.broadcast_to(values, shape).reshape(block.rows, block.columns))
            check(c.embedded_copy, self, block.row, block.column, source, Block(0, 0, *source.shape))

    def take(self, rows: slice, slots: slice = ALL) -> "EmbeddingMatrix":
        """Returns a range of rows and slots, as a matrix that shares the vectors."""
        down, across = _range_of(rows, len(self)), _range_of(slots, self.slots)
        return _made(
            c.embedded_slice, self, Block(down.start, across.start * self.dim, len(down), len(across) * self.dim)
        )

    def reshape(self, columns: int) -> "EmbeddingMatrix":
        """Returns the same values in rows of `columns` values, a multiple of `dim`. The vectors are shared."""
        return _made(c.embedded_reshape, self, columns)

    def compact(self) -> None:
        """Merges equal vectors, and frees unused memory."""
        check(c.embedded_compact, self)

    def count_nonzero(self) -> int:
        """Returns the number of values that are not zero."""
        count = ctypes.c_uint64()
        check(c.embedded_nonzeros, self, None, ctypes.byref(count))
        return count.value

    def sum(self, axis: int) -> NDArray[np.float64]:
        """Returns the sum of each column if `axis` is 0, or of each row if it is 1."""
        sums = np.empty(self.shape[::-1][axis], np.float64)
        call((c.embedded_column_sums, c.embedded_row_sums)[axis], self, sums)
        return sums

    def _multiply(self, function: Any, other: ArrayLike, inner: int, outer: int) -> Floats:
        factors = as_floats(other)
        if factors.ndim not in (1, 2) or len(factors) != inner:
            raise ValueError(f"the other factor needs {inner} rows, but its shape is {factors.shape}")
        product = np.empty((outer, *factors.shape[1:]), np.float32)
        call(function, self, factors, factors.shape[1] if factors.ndim == 2 else 1, product)
        return product

    def __matmul__(self, weights: ArrayLike) -> Floats:
        return self._multiply(c.embedded_multiply, weights, *self.shape[::-1])

    def transposed_product(self, gradients: ArrayLike) -> Floats:
        """Returns `X.T @ gradients`, where `X` is this matrix."""
        return self._multiply(c.embedded_multiply_transposed, gradients, *self.shape)
