"""The averaged-perceptron classifier."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from rowfit._arrow import import_arrow
from rowfit._call import Handle
from rowfit._estimator import MatrixEstimator, TopFeatures, top_features
from rowfit._frames import is_frame
from rowfit._labels import as_label_lists, as_labels, labelling, set_labels, weighting
from rowfit._library import c
from rowfit._matrix import Floats, Matrix
from rowfit._model import UNTYPED, typed
from rowfit._options import Options
from rowfit._perceptron import Perceptron
from rowfit._predictor import Task
from rowfit._requests import as_rows
from rowfit._results import each, numbers_of, read_report, records_of
from rowfit._structs import Results
from rowfit._texts import make_list, spell


class Training(NamedTuple):
    """What `fit` or `partial_fit` was given."""

    matrix: Matrix
    y: Any
    weights: Any
    goes_on: bool
    valid: Any = None
    classes: ArrayLike | None = None
    folds: int | None = None


def _without_last(values: Any, rows: int) -> Any:
    if values is None or (values.shape[0] if hasattr(values, "shape") else len(values)) != rows:
        return values
    return values.iloc[:-1] if hasattr(values, "iloc") else values[: rows - 1]


@dataclass(eq=False, repr=False)
class PerceptronClassifier(ClassifierMixin, Perceptron, MatrixEstimator):  # type: ignore[misc]
    """A linear classifier of numbers or documents (an averaged perceptron), like `rowfit train classifier`.

    `y` may be left out if `X` is a file or a `Matrix` with labels. If it is given, it replaces the labels of a
    `Matrix`. A list of labels for each row, or an indicator matrix, makes the model multi-label.

    Attributes:
        classes_: The labels, sorted, or in the order of an indicator matrix's columns.
        cross_validation_: The metrics of the cross-validation, if `folds` is set.
    """

    calibrate: bool | None = None
    multi_label: bool | None = None
    label_separator: str | None = None
    balance: bool | None = None
    folds: int | None = None
    """If set, `fit` first cross-validates with this many folds, and then trains on all rows."""

    def fit(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None, *, valid: Any = None
    ) -> "PerceptronClassifier":
        """Trains on the rows of `X`, each weighted by `sample_weight`.

        `valid` is optional validation data, whose accuracy is recorded in `history_`. It is a labelled file or
        `Matrix`, or a tuple `(X, y)`.
        """
        X, goes_on = import_arrow(X), self.warm_start and self.__sklearn_is_fitted__()
        matrix = self._rows(X, True) if goes_on else self._training_rows(X, 2, y)
        return self._learn(X, Training(matrix, y, sample_weight, goes_on, valid=valid, folds=self.folds))

    def partial_fit(
        self, X: Any, y: Any = None, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> "PerceptronClassifier":
        """Trains for one more epoch on these rows. New labels may appear at any time; `classes` declares them early."""
        X, goes_on = import_arrow(X), self.__sklearn_is_fitted__()
        matrix = self._rows(X, True) if goes_on else self._training_rows(X, 1, y)
        return self._learn(X, Training(matrix, y, sample_weight, goes_on, classes=classes), epochs=1)

    def _learn(self, X: Any, job: "Training", **given: Any) -> "PerceptronClassifier":
        matrix, y, weights = job.matrix, job.y, job.weights
        if is_frame(X) and len(matrix) < len(X):  # The last row was of totals.
            y, weights = (_without_last(own, len(X)) for own in (y, weights))
        old = self.classes_ if job.goes_on else None
        old_type = self._model.value_type("labels") if job.goes_on else UNTYPED
        named = None if job.classes is None else np.unique(as_labels(job.classes, old))
        is_multi_label = self._is_multi_label if job.goes_on else bool(self.multi_label)
        if lists := as_label_lists(y, named if old is None else old, is_multi_label):
            named = named if lists.columns is None else lists.columns
            given["multi_label"] = self.multi_label is not False
            if self.label_separator is None and np.diff(lists.starts).max(initial=0) <= 1:  # Nothing shows them apart.
                given["label_separator"] = "none"
        declared = None if named is None else make_list(map(spell, named.tolist()))
        options = self._perceptron_options(job.goes_on, labels=declared, **given)
        valid_x, valid_y = job.valid if isinstance(job.valid, tuple) else (job.valid, None)
        valid_rows = self._validation_rows(valid_x, matrix)
        if valid_rows is matrix and not (valid_y is None or valid_y is y or np.array_equal(valid_y, np.asarray(y))):
            raise ValueError("a Matrix holds one set of labels, so it cannot be trained on and validated by others")
        with labelling(matrix, valid_rows), weighting(matrix, weights):
            known = [old, set_labels(matrix, lists or y, named if old is None else old), named]
            if valid_rows is not None:
                valid_lists = as_label_lists(valid_y, named if old is None else old, bool(lists))
                set_labels(valid_rows, valid_lists or valid_y, next((own for own in known if own is not None), None))
            folds = self._cross_validate(matrix, options, job.folds)
            self._train(c.classifier_train, matrix, valid_rows, options, self._feature_options())
        self.__dict__.pop("cross_validation_", None)
        if folds:
            self.cross_validation_ = folds
        if not job.goes_on:
            self._note_columns(X, matrix)
        texts = self._model.strings("labels")
        values = (
            np.concatenate([own for own in known if own is not None and len(own)]) if y is not None else np.array([])
        )
        places = {spell(value): place for place, value in enumerate(values.tolist())}
        labels = values[[places[text] for text in texts]] if places.keys() >= set(texts) else typed(texts, old_type)
        self._model.keep_type("labels", labels.dtype)
        self._order_labels(labels, None if lists is None else lists.columns)
        return self

    def _cross_validate(self, matrix: Matrix, options: Options, folds: int | None) -> dict[str, Any] | None:
        if folds is None:
            return None
        report = Handle("report")
        self._call(c.classifier_cross_validate, matrix, options, self._feature_options(), max(folds, 0), report.out)
        return read_report(report)

    def _order_labels(self, labels: NDArray[Any], columns: NDArray[Any] | None = None) -> None:
        """`classes_` is sorted, or in the order of an indicator matrix's columns, and has the user's own values. The
        model has texts, in the order that it met them."""
        self._gives_indicators = columns is not None and len(columns) == len(labels)
        self._labels: NDArray[np.intp] = np.argsort(labels, kind="stable")
        if columns is not None and self._gives_indicators:
            places = {spell(label): place for place, label in enumerate(labels.tolist())}
            self._labels = np.array([places[spell(label)] for label in columns.tolist()])
        self.classes_: NDArray[Any] = labels[self._labels]

    def _after_load(self) -> None:
        super()._after_load()
        self._order_labels(self._model.values("labels"))

    @property
    def _is_multi_label(self) -> bool:
        return self._fitted.remember("is_multi_label", lambda: self._model.has("threshold"))

    def _best(self, X: Any, top: int, probabilities: bool = False) -> tuple[NDArray[np.intp], Floats]:
        """Places in `classes_`, and their scores or probabilities."""
        task = Task(top=top, probabilities=probabilities)

        def read(results: int) -> list[NDArray[Any]]:
            count = Results.from_address(results).rows * top
            return [numbers_of(column, count).reshape(-1, top) for column in each(c.results_column, results)]

        few = self._few(X, task)
        found = [as_rows(few[0], np.uint32, X), as_rows(few[-1], np.float32, X)] if few else self._answer(X, task, read)
        return self._model.remember("places", lambda: np.argsort(self._labels)).take(found[0]), found[-1]

    def _of_all_labels(self, X: Any, probabilities: bool) -> Floats:
        places, ranked = self._best(X, c.perceptron_labels(self._fitted), probabilities)
        values = np.empty_like(ranked)
        np.put_along_axis(values, places, ranked, axis=1)
        return values

    def predict(self, X: Any, min_probability: float | None = None) -> Any:
        """Returns each row's best label, or `None` where its probability is below `min_probability`.

        A multi-label model returns a list of labels for each row, best first, or an indicator matrix if it was fitted
        on one. `min_probability` then replaces the model's own threshold.
        """
        has_floor = min_probability is not None
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise ValueError(f"min_probability must be between 0 and 1, not {min_probability}")
        if not self._is_multi_label:
            places, values = self._best(X, 1, has_floor)
            labels = self.classes_.take(places.ravel())
            if has_floor:
                labels = labels.astype(object)
                labels[values.ravel() < np.float32(min_probability)] = None
            return labels
        places, values = self._best(X, len(self.classes_), has_floor)
        chosen = values >= np.float32(min_probability) if has_floor else values > self._model.array("threshold")
        if not self._gives_indicators:
            return [self.classes_[own[marks]].tolist() for own, marks in zip(places, chosen, strict=True)]
        indicators = np.empty(chosen.shape, int)
        np.put_along_axis(indicators, places, chosen, axis=1)
        return indicators

    def predict_top(self, X: Any, n: int = 3) -> tuple[NDArray[Any], Floats]:
        """Returns two arrays: each row's `n` best labels, best first, and their scores."""
        places, scores = self._best(X, min(n, c.perceptron_labels(self._fitted)))
        return self.classes_[places], scores

    def _has_probabilities(self) -> bool:
        if not self.__sklearn_is_fitted__():
            return self.calibrate is not False
        return self._model.remember("has_probabilities", lambda: bool(self.options_["calibrate"]))

    @available_if(_has_probabilities)  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Floats:
        """Returns each row's calibrated probability of each of `classes_`. It is absent if `calibrate=False`."""
        return self._of_all_labels(X, True)

    def decision_function(self, X: Any) -> Floats:
        """Returns each row's score for each of `classes_`.

        With two classes there is one number per row: the second class's score minus the first's. In a multi-label
        model, the predicted labels are those that score above 0.
        """
        scores = self._of_all_labels(X, False)
        if self._is_multi_label:
            return np.asarray(scores - self._model.array("threshold"))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def explain(self, X: Any, n: int = 5) -> list[Any]:
        """Returns the `n` features that add most to each row's predicted label, as `(feature, contribution)` pairs.

        A multi-label model returns a dictionary for each row, with such a list for each predicted label.
        """
        rows = self._answer(X, Task(explain=True, reasons=n), records_of)
        if not self._is_multi_label:
            return [[(own["feature"], own["weight"]) for own in row["explanation"]] for row in rows]
        values = dict(zip(self._model.strings("labels"), self.classes_[np.argsort(self._labels)].tolist(), strict=True))
        found: list[Any] = [{values[label]: [] for label in row["labels"]} for row in rows]
        for lists, row in zip(found, rows, strict=True):
            for own in row["explanation"]:
                lists[values[own["label"]]].append((own["feature"], own["weight"]))
        return found

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Returns the accuracy. A multi-label row counts as correct only if all of its labels are."""
        if y is None or (self._is_multi_label and sample_weight is None):
            return float(self.evaluate(X, y)["accuracy"])
        return float(super().score(X, y if self._is_multi_label else as_labels(y, self.classes_), sample_weight))

    def evaluate(self, X: Any, y: Any = None) -> dict[str, Any]:
        """Returns the metrics of `rowfit eval` as a dictionary. `labels` has each label's precision, recall and F1."""
        matrix = self._rows(X)
        with labelling(matrix):
            set_labels(matrix, as_label_lists(y, self.classes_, self._is_multi_label) or y, self.classes_)
            return self._evaluate(c.classifier_evaluate, matrix, "rows")

    def top_features(self, n: int = 10) -> TopFeatures:
        """Returns the `n` features that most favour each of `classes_`, as `(feature, weight)` pairs."""
        found = top_features(c.perceptron_top_features, self._fitted, len(self.classes_), n, self._column_name)
        return [found[label] for label in self._labels]

    @property
    def coef_(self) -> Floats:
        """The weights, with a row for each of `classes_`. Two classes have one row: the second's minus the first's."""
        return self._by_class(self._made(c.perceptron_weights, self._fitted).to_numpy())

    @property
    def intercept_(self) -> Floats:
        """The bias for each row of `coef_`."""
        biases = self._by_class(self._fitted.array("biases")[0])
        return np.asarray(biases - self._model.array("threshold")) if self._is_multi_label else biases

    def _by_class(self, rows: Floats) -> Floats:
        ordered = rows[self._labels]
        return np.diff(ordered, axis=0) if len(ordered) == 2 and not self._is_multi_label else ordered
