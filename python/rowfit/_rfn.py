"""Rectified factor networks."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rowfit._arrow import import_arrow
from rowfit._call import Handle
from rowfit._estimator import MatrixEstimator, TopFeatures, Transformer, top_features
from rowfit._library import c
from rowfit._matrix import Floats, Matrix, as_matrix
from rowfit._options import Options, c_string
from rowfit._predictor import TRANSFORM, Task
from rowfit._requests import as_rows
from rowfit._structs import RfnMetrics
from rowfit._texts import PathLike, is_path


@dataclass(eq=False, repr=False)
class RFN(Transformer, MatrixEstimator):
    """A rectified factor network, which learns sparse, non-negative codes of rows, like `rowfit train rfn`."""

    _table = "rfn"

    n_components: int | None = None
    """The number of units (`--units`), which is the length of a code. The default is 128, or the rows of `init`."""
    _: KW_ONLY
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    cooling: float | None = None
    psi_rate: float | None = None
    psi_min: float | None = None
    psi_max: float = 0.0
    direction: str = "newton"
    activation: str = "relu"
    threshold: float = 0.0
    normalize: str = "std"
    dropout: float = 0.0
    noise: str = "saltpepper"
    noise_rate: float = 0.0
    momentum: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    max_norm: float | None = None
    shuffle: bool | None = None
    init: PathLike | ArrayLike | None = None
    """The initial weights, as an array or file with a row for each unit."""
    init_psi: PathLike | ArrayLike | None = None
    """The initial noise variances, as an array or file with one for each column."""
    device: str = "cpu"
    """Where to compute: `"cpu"`, `"cuda"`, or `"cuda:N"` for the GPU with that number."""
    temp_dir: PathLike | None = None

    def fit(self, X: Any, y: object = None, *, valid: Any = None) -> "RFN":
        """Trains on `X`, and ignores `y`. `valid` is optional validation data, whose error goes into `history_`."""
        X = import_arrow(X)
        matrix, given = self._training_rows(X, 2, may_spill=1), dict[str, Any]()
        if self.init is not None and not is_path(self.init):
            given |= {"init": None, "init_matrix": as_matrix(self.init)}
        if self.init_psi is not None and not is_path(self.init_psi):
            given |= {"init_psi": None, "init_psi_matrix": as_matrix(np.asanyarray(self.init_psi).reshape(-1, 1))}
        options = self._options("rfn", **given)
        others = self._validation_rows(valid, matrix, may_spill=1)
        arguments = c_string(self.device), matrix, others, options, self._feature_options()
        self._spilling_if_needed(matrix, lambda: self._train(c.rfn_train, *arguments))
        self._note_columns(X, matrix)
        return self

    def _on(self, X: Any) -> tuple[object, ...]:
        return c_string(self.device), self._fitted, self._rows(X)

    def _convert(self, X: Any, function: Any, reconstruct: bool) -> Floats:
        few = self._few(X, Task(TRANSFORM, None, reconstruct)) if self.device == "cpu" else None
        return as_rows(few[0], np.float32, X) if few else self._made(function, *self._on(X)).to_numpy()

    def transform(self, X: Any) -> Floats:
        """Returns each row's code, as an array with a column for each unit."""
        return self._convert(X, c.rfn_transform, False)

    def reconstruct(self, X: Any) -> Floats:
        """Encodes the rows of `X`, and returns the rows that the model reconstructs from those codes."""
        return self._convert(X, c.rfn_reconstruct, True)

    def evaluate(self, X: Any) -> dict[str, float]:
        """Returns a dictionary with the `sparseness`, `reconstruction_error`, `rmse` and `covariance_error` on `X`."""
        metrics = RfnMetrics()
        self._call(c.rfn_evaluate, *self._on(X), metrics)
        return metrics.as_dict()

    def score(self, X: Any, y: object = None) -> float:
        """Returns the negated root mean squared error of the reconstruction."""
        return -self.evaluate(X)["rmse"]

    def biclusters(
        self, X: Any, row_threshold: float | None = None, column_threshold: float | None = None
    ) -> tuple[Any, Any]:
        """Returns each unit's bicluster as two CSR arrays, both with a row for each unit.

        The first holds the codes of the rows of `X` whose code is above `row_threshold` (by default 1). The second
        holds the weights that are, in absolute value, at least `column_threshold` (by default 0.4) times the unit's
        largest.
        """
        options, rows = (
            Options("bicluster", row_threshold=row_threshold, column_threshold=column_threshold),
            Handle("matrix"),
        )
        columns = self._made(c.rfn_biclusters, *self._on(X), options, rows.out)
        return Matrix(rows).to_scipy(), columns.to_scipy()

    def top_features(self, n: int = 10) -> TopFeatures:
        """Returns each unit's `n` terms or columns with the greatest weights, as `(feature, weight)` pairs."""
        return top_features(c.rfn_top_columns, self._fitted, self._n_features_out, n, self._column_name)

    @property
    def components_(self) -> Floats:
        """The weights, as an array with a row for each unit."""
        return self._made(c.rfn_weights, self._fitted).to_numpy()

    @property
    def _n_features_out(self) -> int:
        return int(c.rfn_units(self._fitted))
