"""Matrix factorization."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rowfit._call import Call
from rowfit._frames import input_options
from rowfit._library import c
from rowfit._lists import ListEstimator
from rowfit._matrix import Floats
from rowfit._model import Model
from rowfit._predictor import FEW_ROWS, Task
from rowfit._ratings import (
    COUNTS,
    HISTORY,
    RATINGS,
    ExclusiveRatings,
    IdColumn,
    Ratings,
    Receiver,
    as_ratings,
    id_texts,
    pairs_of,
)
from rowfit._structs import GivenText, MfMetrics
from rowfit._texts import c_paths, is_path

PAIRS = Task()


@dataclass(eq=False, repr=False)
class MatrixFactorization(ListEstimator):
    """Factorizes a matrix of ratings, or with `implicit` a matrix of counts, like `rowfit train mf`.

    `X` may be a path, `Ratings`, a sparse matrix of users by items, or a data frame or array with columns of users,
    items and values. `y` may hold the values instead. Ids are integers or strings, and are returned in the same type.

    The estimator keeps its training data, at 8 to 12 bytes per rating, so that `recommend` can leave those items out. A
    pickle therefore records which user has which item, but not the values. The file that `save` writes holds neither.
    """

    _table = "mf"

    factors: int | None = None
    _: KW_ONLY
    implicit: bool = False
    epochs: int | None = None
    learning_rate: float | None = None
    l2: float | None = None
    alpha: float | None = None
    rule: str = "default"
    order: str = "grid"
    tune: bool = False

    def _ratings(self, X: Any, y: ArrayLike | None = None, model: Model | None = None) -> Ratings:
        options = input_options({}, model, checkpoint=None if model else self.checkpoint)
        return as_ratings(X, y, COUNTS if self.implicit else RATINGS, self._limits, options)

    def fit(self, X: Any, y: ArrayLike | None = None, *, valid: Any = None) -> "MatrixFactorization":
        """Trains on `X`. `valid` is optional validation data, whose error or NDCG is recorded in `history_`."""
        ratings = self._ratings(X, y)
        others = None if valid is None else self._ratings(valid)
        self._train(c.mf_train, ExclusiveRatings(ratings), others, self._options("mf"))
        self._keep_training(ratings)
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("_seen") is not None:
            state["_seen"] = state["_seen"]._pairs()
        return state

    def _seen_content(self) -> int:
        return COUNTS if self.implicit else HISTORY

    def predict(self, X: Any) -> Floats:
        """Returns the predicted rating of each (user, item) pair in `X`, or a preference if the model is implicit."""
        model = self._fitted
        if is_path(X):
            return self._predict_file(X)
        columns = pairs_of(X, model)
        users, items = map(IdColumn, columns)
        if users.count <= FEW_ROWS:
            texts = ([GivenText(text, len(text)) for text in id_texts(own.tolist())] for own in columns)
            if answers := self._ask_each(PAIRS, c.predict_pair, list(zip(*texts, strict=True))):
                return np.frombuffer(answers[0], np.float32)
        values = np.empty(users.count, np.float32)
        self._call(c.mf_predict, model, users, items, len(values), values)
        return values

    def _predict_file(self, path: Any) -> Floats:
        calling = Call(self._limits)
        receiver = Receiver(calling)
        calling.run(c.mf_predict_files, self._model, *c_paths(path), None, receiver, None)
        return np.concatenate([values for _, _, values in receiver.batches])

    def evaluate(
        self, X: Any, y: ArrayLike | None = None, *, seen: Any = None, include_seen: bool = False
    ) -> dict[str, float]:
        """Measures the predicted ratings against `X`, and returns a dictionary that includes `rmse` and `mae`.

        If `seen` is given, users are first fitted to their new ratings in it. An implicit model returns the result of
        `evaluate_ranking` instead.
        """
        if self.implicit:
            return self.evaluate_ranking(X, y, seen=seen, include_seen=include_seen)
        model, metrics = self._fitted, MfMetrics()
        if seen is not None:
            model = Model()
            self._call(c.mf_fold_in, self._model, self._history(seen, include_seen), model.out)
        self._call(c.mf_evaluate, model, self._ratings(X, y, model), metrics)
        return metrics.as_dict()

    def evaluate_ranking(
        self,
        X: Any,
        y: ArrayLike | None = None,
        n: int = 10,
        *,
        seen: Any = None,
        include_seen: bool = False,
        rank_by: str | None = None,
    ) -> dict[str, float]:
        """Measures lists of `n` items against the held-out data in `X`, and returns a dictionary of metrics.

        It has `ndcg` and `recall`, and the same metrics for a list of the most popular items. The keyword arguments are
        as in `recommend`.
        """
        test, rated = self._ratings(X, y, self._fitted), self._history(seen, include_seen)
        given = {"top": n, "include_seen": include_seen, "rank_by": rank_by, "filter_only": seen is None}
        return self._measure_lists(test, rated, **given)

    def score(self, X: Any, y: ArrayLike | None = None, *, seen: Any = None, include_seen: bool = False) -> float:
        """Returns the negated RMSE, or the NDCG at 10 if the model is implicit, as `evaluate` measures them."""
        metrics = self.evaluate(X, y, seen=seen, include_seen=include_seen)
        return metrics["ndcg"] if self.implicit else -metrics["rmse"]

    @property
    def user_factors_(self) -> Floats:
        """The users' factors, as a read-only array with a row for each of `users_`."""
        return self._fitted.array("user_factors")

    @property
    def item_factors_(self) -> Floats:
        """The items' factors, as a read-only array with a row for each of `items_`."""
        return self._fitted.array("item_factors")
