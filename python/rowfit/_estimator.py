"""What the estimators share: options from parameters, training with progress, and saving."""

import contextlib
import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rowfit._arrow import ArrowFrame, import_arrow
from rowfit._call import Call, Handle, Limits, call
from rowfit._frames import input_options, is_frame, names_of_frame
from rowfit._library import c
from rowfit._matrix import (
    ANY_CONTENT,
    DOCUMENTS,
    NUMBERS,
    Matrix,
    are_data_files,
    as_matrix,
    is_numeric,
    is_table,
    read_table,
)
from rowfit._model import Model
from rowfit._options import Options, read_options
from rowfit._predictor import Arguments, Task, warn_all
from rowfit._requests import few_texts, few_vectors
from rowfit._structs import ProgressCallback
from rowfit._tables import names_of
from rowfit._texts import PathLike, is_path, make_list
from rowfit._wording import parameter_of

E = TypeVar("E", bound="Estimator")
T = TypeVar("T")
TopFeatures = list[list[tuple[str | int, float]]]


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """The base of every estimator.

    Attributes:
        history_: A dictionary for each training step, with its `step`, `seconds` and metrics. A loaded model has none.
        n_iter_: The number of the last training step. A loaded model has none.
    """

    _table: ClassVar[str]

    holdout: float = 0.0
    random_state: int | np.random.RandomState | None = 0
    """The seed of the random numbers (`--seed`), or a `RandomState` to draw it from. `None` means 0."""
    n_jobs: int | None = None
    """The number of threads (`--threads`), which changes no result. The default, or -1, uses all cores."""
    max_memory: int | str | None = None
    """The most memory to use, in bytes or as a string such as `"8G"`."""
    verbose: bool = False
    """Whether to show a progress bar during training."""
    checkpoint: PathLike | None = None
    """A file to keep the training state in, so that the same `fit` resumes after an interruption."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        return self._model

    @property
    def _limits(self) -> Limits:
        return Limits(self.n_jobs, self.max_memory, getattr(self, "temp_dir", None))

    def save(self, path: PathLike) -> None:
        """Writes the model to a file that `rowfit.load` and the command line can read."""
        self._fitted.save(path)

    @property
    def options_(self) -> dict[str, Any]:
        """The options that trained the model, including those that were chosen automatically, by flag name."""
        features = c.model_feature_options(self._fitted)
        return read_options(self._table, c.model_options(self._fitted, None)) | (
            read_options("feature", features) if features else {}
        )

    def _options(self, table: str, **given: Any) -> Options:
        values = {name: getattr(self, parameter_of(name), None) for name in names_of(table) if name != "from"}
        if "seed" in values:
            is_generator = isinstance(self.random_state, np.random.RandomState)
            values["seed"] = self.random_state.randint(2**31) if is_generator else self.random_state  # type: ignore[union-attr]
        return Options(table, **values | given)

    def _call(self, function: Any, *arguments: object) -> None:
        call(function, *arguments, limits=self._limits)

    def _ask_each(self, task: Task, function: Any, rows: Arguments | None) -> list[bytearray] | None:
        """The columns of the answers; or None for a batch to answer, whose messages count and number the rows."""
        if not rows:
            return None
        model = self._model
        try:
            answers, messages = model.predictors.ask(model, (task, self.n_jobs, self.max_memory), function, rows)
        except ValueError:
            return None
        if messages:
            if len(rows) > 1:
                return None
            warn_all(messages)
        return answers

    def _train(self, function: Any, *arguments: object) -> None:
        """The options of the run, and the model, go after the arguments."""
        history: list[dict[str, float]] = []
        model, training = Model(), Call(self._limits)
        with self._progress_bar() as bar:

            def record(pointer: Any) -> None:
                step = pointer.contents
                metrics = {metric.name.decode(): metric.value for metric in step.metrics[: step.metric_count]}
                history.append({"step": step.step, "seconds": step.seconds, **metrics})
                if bar is not None:
                    bar.total = step.steps
                    bar.set_postfix(metrics, refresh=False)
                    bar.update(step.step - bar.n)

            run = Options("train", checkpoint=self.checkpoint, on_progress=ProgressCallback(training.guard(record)))
            training.run(function, *arguments, run, model.out)
        self._model = model
        self.history_ = history
        self.n_iter_ = int(history[-1]["step"])

    def _progress_bar(self) -> Any:
        if not self.verbose:
            return contextlib.nullcontext()
        from tqdm.auto import tqdm

        return tqdm(desc=type(self).__name__, unit="step")

    @classmethod
    def _from_model(cls: type[E], model: Model) -> E:
        """A fitted estimator, whose parameters are the model's options. Those that named files are left out."""
        estimator = cls()
        estimator._model = model
        options = {parameter_of(name): value for name, value in estimator.options_.items() if name != "from"}
        known = {name for name in estimator.get_params() if not str(options.get(name, "digest:")).startswith("digest:")}
        estimator.set_params(**{name: options[name] for name in known})
        estimator._after_load()
        return estimator

    def _after_load(self) -> None:
        """Sets what follows from a model that was loaded."""


@dataclass(eq=False, repr=False, kw_only=True)
class MatrixEstimator(Estimator):
    """The base of the estimators that learn from a matrix.

    `X` may be an array, a sparse matrix, a data frame, a list of documents, a `Matrix` or the path of a file.

    Attributes:
        n_features_in_: The number of columns in the training data, for a model of numbers.
        feature_names_in_: The names of those columns, if they had names.
    """

    normalize_total: float | str | None = None
    """Counts: first scale each row to this total. `"median"` uses the median of the training rows' totals."""
    log1p: bool = False
    standardize: bool | None = None
    """Whether to scale each numeric column to mean 0 and standard deviation 1. By default this happens only in a table
    that also has categories or text.
    """
    ngrams: int | None = None
    char_ngrams: str | None = None
    punctuation: bool | None = None
    min_count: int | None = None
    max_share: float | None = None
    stop_words: PathLike | list[str] | None = None
    """Text: the words to drop, as a list, the path of a file or `"english"`. k-means drops English stop words unless
    `max_share` is given.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.normalize_total is not None or bool(self.log1p)
        return tags

    def _feature_options(self) -> Options:
        if self.stop_words is None or isinstance(self.stop_words, str | os.PathLike):
            return self._options("feature")
        return self._options("feature", stop_words=None, stop_word_list=make_list(self.stop_words))

    def _training_rows(self, X: Any, least_rows: int = 1, y: Any = None, **kept: Any) -> Matrix:
        """With `y`, a data frame has no labels. The model remembers the name of `y`, as that of a file's column."""
        if is_frame(X) and not isinstance(X, ArrowFrame):  # It refuses names of mixed types.
            validate_data(BaseEstimator(), X, skip_check_array=True)
        names, name = names_of_frame(X), getattr(y, "name", None)
        if is_table(X) and names and isinstance(name, str) and name not in ("", *names) and len(y) == len(X):
            options = input_options({"label_column": len(names) + 1}, checkpoint=self.checkpoint)
            return read_table(X, ANY_CONTENT, self._limits, options, y)
        options = input_options(
            {"label_column": "none"} if y is not None and is_frame(X) else {}, checkpoint=self.checkpoint, **kept
        )
        return as_matrix(X, self._limits, ANY_CONTENT, least_rows, options, keeps_half="keeps_half" in kept)

    def _spilling_if_needed(self, matrix: Matrix, train: Callable[[], T]) -> T:
        """Trains. If the rows leave too little memory for that, moves them to disk and trains again."""
        try:
            return train()
        except MemoryError as refusal:
            try:
                self._call(c.matrix_spill, matrix)
            except ValueError:
                raise refusal from None
        return train()

    def _note_columns(self, X: Any, matrix: Matrix) -> None:
        """Sets `n_features_in_` and `feature_names_in_`. It follows training, so that a failed fit changes neither."""
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if matrix.is_text:
            return
        names = names_of_frame(X)
        is_of_vectors = names is not None and matrix.column_names is None and matrix.shape[1] > 0
        validate_data(self, _Shape(X if is_frame(X) and not is_of_vectors else matrix), skip_check_array=True)
        if names and not is_of_vectors:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _rows(self, X: Any, goes_on: bool = False) -> Matrix:
        """A data frame, like a file, is matched by its names. An array must have the columns of training."""
        X, content = import_arrow(X), c.model_content(self._fitted)
        is_by_name = (names_of_frame(X) and self._model.has("column_names")) or self._model.has("input")
        if is_frame(X) and content == NUMBERS and not is_by_name and is_numeric(X):
            validate_data(self, X, reset=False, skip_check_array=True)
        matrix = as_matrix(X, self._limits, content, options=input_options({}, self._model, goes_on=goes_on))
        if not (matrix.is_text or isinstance(X, Matrix) or is_path(X) or is_frame(X) or are_data_files(X)):
            validate_data(self, _Shape(matrix), reset=False, skip_check_array=True)
        return matrix

    def _few(self, X: Any, task: Task) -> list[bytearray] | None:
        """For a request of a few rows, the columns of the answers. Otherwise None."""
        known = vars(self)
        if "n_features_in_" not in known:
            is_text = c.model_content(self._fitted) == DOCUMENTS
            return self._ask_each(task, c.predict_text, few_texts(X)) if is_text else None
        answers = self._ask_each(task, c.predict_vector, few_vectors(X, known["n_features_in_"]))
        if answers and "feature_names_in_" in known:  # It warns that X has none.
            validate_data(self, X, reset=False, skip_check_array=True)
        return answers

    def _answer(self, X: Any, task: Task, read: Callable[[int], T]) -> T:
        """What `read` makes of the results of a batch."""
        matrix, options, predictor, results = self._rows(X), task.options, Handle("predictor"), ctypes.c_void_p()

        def predict(context: Any, rows: Any, error: Any) -> Any:
            status = c.predictor_create(context, self._model, task.kind, options, predictor.out, error)
            return status or c.predict_matrix(predictor, rows, ctypes.byref(results), error)

        self._call(predict, matrix)
        return read(results.value or 0)

    def _validation_rows(self, valid: Any, matrix: Matrix, **kept: Any) -> Matrix | None:
        content, options = DOCUMENTS if matrix.is_text else NUMBERS, input_options({}, training=matrix, **kept)
        return None if valid is None else as_matrix(valid, self._limits, content, options=options)

    def _after_load(self) -> None:
        if self._model.has("numbers"):  # Its columns are encoded ones, not those of the table.
            return
        if c.model_content(self._model) == NUMBERS:
            self.n_features_in_: int = c.model_columns(self._model)
        if self._model.has("column_names"):
            self.feature_names_in_ = np.array(self._model.strings("column_names"), dtype=object)

    @property
    def vocabulary_(self) -> list[str]:
        """The term that each column stands for, in a model of documents."""
        return self._fitted.strings("vocabulary")

    def _made(self, function: Any, *arguments: object) -> Matrix:
        made = Handle("matrix")
        self._call(function, *arguments, made.out)
        return Matrix(made)

    def _column_name(self, column: int) -> str | int:
        name = c.model_column_name(self._model, column)
        return str(name) if name.data else column


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):  # type: ignore[misc]
    """Its output is float32, whatever the input is."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _Shape:
    """All that scikit-learn needs to count a matrix's features."""

    def __init__(self, matrix: Any) -> None:
        self.shape = matrix.shape

    def __len__(self) -> int:
        return int(self.shape[0])


def top_features(function: Any, model: Model, parts: int, n: int, name: Callable[[int], str | int]) -> TopFeatures:
    numbers, weights = np.empty(n, np.uint32), np.empty(n, np.float32)
    counts = (function(model, part, n, numbers, weights) for part in range(parts))
    return [list(zip(map(name, numbers[:count].tolist()), weights[:count].tolist(), strict=True)) for count in counts]
