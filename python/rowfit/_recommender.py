"""The recommender for logs of events."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from rowfit._frames import input_options
from rowfit._library import c
from rowfit._lists import ListEstimator, Scored, history_of
from rowfit._model import Model
from rowfit._ratings import EVENTS, Ratings, as_ratings, id_texts
from rowfit._structs import GivenText


@dataclass(eq=False, repr=False, kw_only=True)
class Recommender(ListEstimator):
    """Recommends items from a log of events, like `rowfit train recommender`.

    `X` may be a path, the result of `read_events`, a sparse matrix of users by items, or a data frame or array with
    columns of users, items and optionally values and times. Parameters left at `None` are chosen by validation.

    The estimator keeps the training data as its users' histories, and so does a pickle of it. The file that `save`
    writes holds nothing about any user.
    """

    _table = "recommender"
    _is_item_based = True

    neighbors: int | None = None
    l2: float | None = None
    popularity: float | None = None
    trend: float | None = None
    item_rating: float | None = None
    popular_blend: float | None = None
    rp3_blend: float | None = None
    als_blend: float | None = None
    value_power: float | None = None
    recency: float | None = None

    def _events(self, X: Any, y: ArrayLike | None, model: Model | None = None) -> Ratings:
        options = input_options({}, model, checkpoint=None if model else self.checkpoint)
        return as_ratings(X, y, EVENTS, self._limits, options)

    def fit(self, X: Any, y: ArrayLike | None = None) -> "Recommender":
        """Trains on the events in `X`. `y` may hold their counts or ratings.

        The last entry of `history_` has the NDCG of the validation.
        """
        events = self._events(X, y)
        self._train(c.recommender_train, events, self._options("recommender"))
        self._keep_training(events)
        return self

    def _seen_content(self) -> int:
        return EVENTS

    def _history(self, seen: Any, include_seen: bool) -> Ratings | None:
        if seen is None and self._seen is None:
            raise ValueError("a loaded model does not know what its users have; give their events as seen")
        return super()._history(seen, include_seen)

    @property
    def users_(self) -> NDArray[Any]:
        """The ids of the users in the training data. A loaded model has none."""
        self._fitted  # noqa: B018
        if self._seen is None:
            raise AttributeError("a loaded model knows no users")
        if "user_ids" not in self._ids:
            self._ids["user_ids"] = self._seen._users()
        return self._ids["user_ids"]

    def explain(self, item: Any, n: int = 3, *, user: Any = None, history: Any = (), seen: Any = None) -> Scored:
        """Returns the `n` items of a history that add most to the score of `item`, as `(item, contribution)` pairs.

        The history consists of the events of `user` in `seen` (see `recommend`), followed by `history` (see
        `recommend_for`).
        """
        self._fitted  # noqa: B018
        if n < 1:
            raise ValueError(f"n must be at least 1, not {n}")
        (text,), asker = id_texts([item]), b"" if user is None else id_texts([user])[0]
        events = None if user is None else self._history(seen, False)
        return self._ask(c.predict_reasons, (asker, events, *history_of(history), None), GivenText(text, len(text)), n)

    def evaluate(
        self, X: Any, y: ArrayLike | None = None, n: int = 10, *, seen: Any = None, include_seen: bool = False
    ) -> dict[str, float]:
        """Measures lists of `n` items against the held-out events in `X`, and returns a dictionary of metrics.

        It has `ndcg` and `recall`, and the same metrics for lists of popular and of recent items. `seen` and
        `include_seen` are as in `recommend`.
        """
        test, events = self._events(X, y, self._fitted), self._history(seen, include_seen)
        return self._measure_lists(test, events, top=n, include_seen=include_seen)

    def score(self, X: Any, y: ArrayLike | None = None, *, seen: Any = None, include_seen: bool = False) -> float:
        """Returns the NDCG at 10, as `evaluate` measures it."""
        return self.evaluate(X, y, seen=seen, include_seen=include_seen)["ndcg"]
