"""Matrix factorization."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from rowfit._call import Call
from rowfit._estimator import Estimator
from rowfit._frames import input_options
from rowfit._library import c
from rowfit._matrix import Floats
from rowfit._model import Model
from rowfit._options import Options
from rowfit._ratings import (
    COUNTS,
    HISTORY,
    RATINGS,
    IdColumn,
    Ratings,
    Receiver,
    as_ratings,
    from_columns,
    own_ids,
    pairs_of,
)
from rowfit._structs import MfMetrics, MfRankingMetrics
from rowfit._texts import c_paths, is_path, make_list, spell

SIDES = ("user_ids", "item_ids")


def _is_one(ids: Any) -> bool:
    return isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or getattr(ids, "ndim", None) == 0


def _listed(ids: Any) -> list[Any]:
    """One id, or any collection of them, as a list of Python's own values."""
    several = np.ravel(ids).tolist() if _is_one(ids) else ids if hasattr(ids, "ndim") else list(ids)
    column = np.asarray(several, dtype=object)
    if column.ndim != 1:
        raise ValueError(f"ids must be in one column, not of shape {column.shape}")
    return list(column)


def _are_items(seen: Any) -> bool:
    """A flat collection of ids, and not rows of users and items."""
    if is_path(seen) or isinstance(seen, Ratings):
        return False
    return bool(seen.ndim == 1) if hasattr(seen, "ndim") else not hasattr(seen, "columns") and all(map(_is_one, seen))


@dataclass(eq=False, repr=False)
class MatrixFactorization(Estimator):
    """A recommender of ratings or, with `implicit`, of counts, as `rowfit train mf`.

    X is a path, `Ratings`, a sparse matrix of users by items, or a data frame or an array with columns of users, items
    and values; `y` may hold the values instead. Ids are integers or strings, and come back as they were given. The
    estimator keeps its training data, at 8 to 12 bytes a rating, so that `recommend` can leave it out. A pickle
    therefore holds which user has which item, but not the values. The file that `save` writes holds neither.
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
        """`valid` is other ratings, whose error or ndcg goes into `history_`."""
        ratings = self._ratings(X, y)
        self._train(c.mf_train, ratings, None if valid is None else self._ratings(valid), self._options("mf"))
        self._seen: Ratings | None = ratings
        self._ids: dict[str, NDArray[Any]] = {}
        for name, are_integers in zip(SIDES, ratings._have_integer_ids, strict=True):
            self._model.keep_type(name, np.dtype(int if are_integers else object))
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("_seen") is not None:
            state["_seen"] = state["_seen"]._pairs()
        return state

    def _ids_of(self, name: str) -> NDArray[Any]:
        """They are decoded on first use, which would otherwise be a twentieth of `fit`."""
        model = self._fitted
        if name not in self._ids:
            self._ids[name] = model.values(name)
        return self._ids[name]

    @property
    def users_(self) -> NDArray[Any]:
        return self._ids_of("user_ids")

    @property
    def items_(self) -> NDArray[Any]:
        return self._ids_of("item_ids")

    def _adopt(self) -> None:
        self._seen = None
        self._ids = {}

    def predict(self, X: Any) -> Floats:
        """The rating of each pair of a user and an item; if implicit, a preference."""
        model = self._fitted
        if is_path(X):
            return self._predict_file(X)
        users, items = map(IdColumn, pairs_of(X, model))
        values = np.empty(users.count, np.float32)
        self._call(c.mf_predict, model, users, items, len(values), values)
        return values

    def _predict_file(self, path: Any) -> Floats:
        calling = Call(self._limits)
        receiver = Receiver(calling)
        calling.run(c.mf_predict_files, self._model, *c_paths(path), None, receiver, None)
        return np.concatenate([values for _, _, values in receiver.batches])

    def _list_options(self, n: int, items: ArrayLike | None, **given: Any) -> Options:
        options = Options("mf_recommend", top=n, **given)
        if items is not None:
            options.point("min_count", make_list(map(spell, _listed(items))))
        return options

    def _lists(self, function: Any, before: tuple[object, ...], asked: Any, options: Options) -> Any:
        """A list for one id, or a dictionary of lists for several."""
        keys = _listed(asked)
        calling = Call(self._limits)
        receiver = Receiver(calling)
        if keys:
            calling.run(function, self._model, *before, IdColumn(keys), len(keys), options, receiver, None)
        items = own_ids(receiver.texts(1), self.items_.dtype != object).tolist()
        lists = [
            list(zip([items[item] for item in own], scores.tolist(), strict=True))
            for _, own, scores in receiver.batches
        ]
        return lists[0] if _is_one(asked) else dict(zip(keys, lists, strict=True))

    def _history(self, seen: Any, include_seen: bool) -> Ratings | None:
        if seen is not None:
            return as_ratings(
                seen, None, COUNTS if self.implicit else HISTORY, self._limits, input_options({}, self._model)
            )
        if self._seen is None and not include_seen:
            raise ValueError(
                "a loaded model does not know what its users already have; give their ratings as seen, "
                "or include_seen=True to list those items too"
            )
        return self._seen

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        seen: Any = None,
        items: ArrayLike | None = None,
        include_seen: bool = False,
        min_count: int | None = None,
        rank_by: str | None = None,
        filter_only: bool = False,
    ) -> Any:
        """The `n` best pairs of item and score for one user; for several, or for all, a dictionary of such lists.

        `seen` is the ratings to leave out, by default those of training; a loaded model needs it, or `include_seen`.
        A user who has new items in it is fitted to them, unless `filter_only`. It may also be a list of items, which
        are only left out. `items` restricts the candidates. `rank_by="rating"` gives popularity no say.
        """
        check_is_fitted(self)
        if seen is not None and _are_items(seen):
            users, filter_only = self.users_ if users is None else users, True
            rated = self._each_with(_listed(users), _listed(seen))
        else:
            rated = self._history(seen, include_seen)
        if users is None:
            users = self.users_ if rated is None or seen is None else list(dict.fromkeys(rated.to_arrays()[0].tolist()))
        given = {"include_seen": include_seen, "min_count": min_count, "rank_by": rank_by}
        options = self._list_options(n, items, filter_only=filter_only or seen is None, **given)
        return self._lists(c.mf_recommend, (rated,), users, options)

    def _each_with(self, users: list[Any], items: list[Any]) -> Ratings | None:
        if not users or not items:
            return None
        return from_columns([user for user in users for _ in items], items * len(users), None, True, self._limits)

    def similar_items(
        self, items: Any = None, n: int = 10, *, among: ArrayLike | None = None, min_count: int | None = None
    ) -> Any:
        """The `n` nearest pairs of item and cosine for one item; for several, or all, a dictionary of such lists."""
        check_is_fitted(self)
        return self._lists(
            c.mf_similar, (), self.items_ if items is None else items, self._list_options(n, among, min_count=min_count)
        )

    def evaluate(
        self, X: Any, y: ArrayLike | None = None, *, seen: Any = None, include_seen: bool = False
    ) -> dict[str, float]:
        """`rmse` and `mae`, after fitting users to their new rows in `seen`; if implicit, `evaluate_ranking`."""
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
        """`ndcg` and `recall` of the lists of `recommend` against X, beside those of the most popular items."""
        model, metrics = self._fitted, MfRankingMetrics()
        rated = self._history(seen, include_seen)
        options = self._list_options(n, None, include_seen=include_seen, rank_by=rank_by, filter_only=seen is None)
        self._call(c.mf_evaluate_ranking, model, self._ratings(X, y, model), rated, options, metrics)
        return metrics.as_dict()

    def score(self, X: Any, y: ArrayLike | None = None, *, seen: Any = None, include_seen: bool = False) -> float:
        """Minus the root mean squared error; if implicit, ndcg, for which `seen` is as in `recommend`."""
        metrics = self.evaluate(X, y, seen=seen, include_seen=include_seen)
        return metrics["ndcg"] if self.implicit else -metrics["rmse"]

    @property
    def user_factors_(self) -> Floats:
        """A row for each of `users_`."""
        return self._fitted.array("user_factors")

    @property
    def item_factors_(self) -> Floats:
        """A row for each of `items_`."""
        return self._fitted.array("item_factors")
