"""The averaged parameter table."""

import ctypes
import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rowfit._call import Guarded, Handle, call
from rowfit._errors import check
from rowfit._library import c
from rowfit._matrix import Floats, as_floats
from rowfit._model import bytes_of, from_bytes
from rowfit._options import c_string
from rowfit._structs import Vector
from rowfit._texts import PathLike

VIEWS = ("current", "averaged", "gradient")
ROWS = range(2**32)


class Features(Vector):
    """A rowfit_vector, with the arrays that it points into."""

    def __init__(self, features: ArrayLike, values: ArrayLike | None) -> None:
        given = np.ravel(features)
        if given.size and given.dtype.kind not in "iu":
            raise TypeError(f"features are the numbers of rows, not of type {given.dtype}")
        self._rows = given.astype(np.uint32)
        self._values = None if values is None else as_floats(values).ravel()
        if not np.array_equal(self._rows, given) or (self._values is not None and len(self._values) != len(given)):
            raise ValueError("each feature needs a row of the table, and a value if any has one")
        super().__init__(self._rows.ctypes.data, None if self._values is None else self._values.ctypes.data, len(given))


class Parameters(Guarded):
    """A table of weights with a gradient and a running average, for writing your own structured perceptron.

    The classifier and the tagger train on the same kind of table. It starts as zeros, with `rows` features and
    `columns` weights for each. In the methods, `features` is a row number or a list of them, and `values` optionally
    has a multiplier for each.
    """

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(Handle("parameters"))
        call(c.parameters_create, rows, columns, self._handle.out)

    @classmethod
    def load(cls, path: PathLike) -> "Parameters":
        """Loads a table that `save` wrote."""
        table = cls.__new__(cls)
        Guarded.__init__(table, Handle("parameters"))
        call(c.parameters_load, c_string(path), table._handle.out)
        return table

    def save(self, path: PathLike) -> None:
        """Writes the whole state to a file, so that training can continue exactly where it stopped."""
        check(c.parameters_save, self, c_string(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (Parameters.load, bytes_of(self.save))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return c.parameters_rows(self), c.parameters_columns(self)

    @property
    def steps(self) -> int:
        """The number of steps taken so far."""
        return int(c.parameters_steps(self))

    def grow(self, rows: int) -> None:
        """Adds rows of zeros until the table has at least `rows` rows."""
        call(c.parameters_grow, self, rows)

    def sum(
        self,
        features: ArrayLike,
        values: ArrayLike | None = None,
        *,
        view: Literal["current", "averaged", "gradient"] = "current",
    ) -> Floats:
        """Returns the sum of the features' rows. `view` selects the current weights, their average or the gradient."""
        sums = np.empty(self.shape[1], np.float32)
        check(c.parameters_sum, self, VIEWS.index(view), Features(features, values), sums)
        return sums

    def set(self, row: int, column: int, weight: float) -> None:
        """Replaces one current weight. The average over the earlier steps stays as it is."""
        # A range would search all of its numbers for one of NumPy's.
        check(c.parameters_set, self, *(ROWS.index(operator.index(own)) for own in (row, column)), weight)

    def add_gradient(self, features: ArrayLike, gradient: ArrayLike, values: ArrayLike | None = None) -> None:
        """Adds `gradient`, which has a number for each column, to the gradient of each feature's row."""
        numbers = as_floats(gradient)
        if numbers.shape != self.shape[1:]:
            raise ValueError(f"the gradient needs {self.shape[1]} numbers, but its shape is {numbers.shape}")
        check(c.parameters_add_gradient, self, Features(features, values), numbers)

    def gradient_square(self) -> float:
        """Returns the sum of the squares of the gradient's entries."""
        with self._locked():
            return float(c.parameters_gradient_square(self))

    def scale_gradient(self, factor: float) -> None:
        """Multiplies the gradient by `factor`."""
        with self._locked():
            c.parameters_scale_gradient(self, factor)

    def clear_gradient(self) -> None:
        """Sets the gradient to zero."""
        with self._locked():
            c.parameters_clear_gradient(self)

    def pick(self, seed: int) -> tuple[int, int]:
        """Returns a random `(row, column)` from the rows that have a gradient, for a gradient check."""
        row, column = ctypes.c_uint32(), ctypes.c_uint32()
        check(c.parameters_pick, self, seed, ctypes.byref(row), ctypes.byref(column))
        return row.value, column.value

    def step(self, rate: float = 1.0) -> None:
        """Adds `rate` times the gradient to the weights, updates their average, and clears the gradient."""
        check(c.parameters_step, self, rate)
