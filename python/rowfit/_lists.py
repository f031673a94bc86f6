"""Lists of items: what every estimator that recommends has in common."""

import contextlib
import ctypes
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rowfit._arrow import import_arrow
from rowfit._call import Call, Handle
from rowfit._estimator import Estimator
from rowfit._frames import holds_lists, input_options, is_frame
from rowfit._library import c
from rowfit._matrix import as_floats
from rowfit._model import Model
from rowfit._options import Options
from rowfit._predictor import Task, text_array, warn_all
from rowfit._ratings import IdColumn, Ratings, as_ratings, from_columns, id_texts, rating_bytes
from rowfit._structs import RATING, GivenText, ListRequest, MfRankingMetrics, RatingCallback
from rowfit._texts import is_path, make_list, spell

Scored = list[tuple[Any, float]]
LISTS = Task()
REQUEST_SIZE = ctypes.sizeof(ListRequest)


def _is_one(ids: Any) -> bool:
    return isinstance(ids, int | str | bytes) or not isinstance(ids, Iterable) or getattr(ids, "ndim", None) == 0


def _listed(ids: Any) -> list[Any]:
    """One id, or any collection of them, as a list of Python's own values."""
    if type(ids) in (int, str):
        return [ids]
    if type(ids) is list and set(map(type, ids)) <= {int, str}:
        return ids
    ids = import_arrow(ids)
    several = np.ravel(ids).tolist() if _is_one(ids) else ids if hasattr(ids, "ndim") else list(ids)
    column = np.asarray(several, dtype=object)
    if column.ndim != 1:
        raise ValueError(f"ids must be in one column, not of shape {column.shape}")
    return list(column)


def _are_items(seen: Any) -> bool:
    """A flat collection of ids, and not rows of users and items."""
    if isinstance(seen, Ratings) or is_path(seen) or is_frame(seen) or getattr(seen, "ndim", 1) > 1:
        return False
    if isinstance(seen, Mapping) or (hasattr(seen, "ndim") and holds_lists(np.asarray(seen))):
        raise ValueError("seen is one list of items, or rows of a user and an item; it has no list for each user")
    return _is_one(seen) or all(map(_is_one, seen))


def history_of(history: Any) -> tuple[list[Any], NDArray[np.float32] | None]:
    """The items, and their values if they have any. A Series whose index has a name has the items there."""
    index = getattr(history, "index", None) if hasattr(history, "iloc") else None
    if index is not None and (index.name is not None or index.dtype.kind not in "iu") and history.dtype.kind in "iuf":
        return _listed(index), as_floats(history.to_numpy())
    values = as_floats(list(history.values())) if isinstance(history, Mapping) else None
    if values is not None and values.ndim != 1:
        raise ValueError("give one number for each item")
    return _listed(history), values


_usual_options = functools.lru_cache(256, typed=True)(functools.partial(Options, "mf_recommend"))


def _list_options(items: Any, **given: Any) -> Options:
    """Those without items never change, so they are made once."""
    if items is None:
        return _usual_options(**given)
    if isinstance(items, Candidates):
        if given.pop("min_count", None) is not None:
            raise ValueError("prepared candidates have their own min_count")
        return Options("mf_recommend", items=items._items, min_count=items._min_count, **given)
    return Options("mf_recommend", items=make_list(map(spell, _listed(items))), **given)


class Candidates:
    """A prepared set of items that may be recommended, as returned by an estimator's `candidates` method.

    Threads may share it. It is valid only for the fit that made it, and cannot be copied or pickled.
    """

    def __init__(self, estimator: Estimator, items: ArrayLike | None, min_count: int | None) -> None:
        self._model, self._min_count = estimator._fitted, min_count
        self._items = None if items is None else make_list(map(spell, _listed(items)))
        self._handle = Handle("candidates")
        options = Options("mf_recommend", items=self._items, min_count=min_count)
        estimator._call(c.candidates_create, self._model, options, self._handle.out)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("candidates belong to one fit in one process, and cannot be copied; prepare them again")


@dataclass(eq=False, repr=False, kw_only=True)
class ListEstimator(Estimator):
    """The base of the estimators that recommend. It keeps the training data, which `recommend` leaves out."""

    _is_item_based: ClassVar[bool] = False  # It knows no user, so a list comes from the history alone.

    def _seen_content(self) -> int:
        """How users' histories are read."""
        raise NotImplementedError

    def _keep(self, ratings: Ratings | None) -> None:
        self._seen = ratings
        self._ids: dict[str, NDArray[Any]] = {}

    def _keep_training(self, ratings: Ratings) -> None:
        self._keep(ratings)
        for name, are_integers in zip(("user_ids", "item_ids"), ratings._have_integer_ids, strict=True):
            if self._model.has(name):
                self._model.keep_type(name, np.dtype(int if are_integers else object))

    def _after_load(self) -> None:
        self._keep(None)

    def _ids_of(self, name: str) -> NDArray[Any]:
        """They are decoded on first use, which would otherwise be a twentieth of `fit`."""
        model = self._fitted
        if name not in self._ids:
            self._ids[name] = model.values(name)
        return self._ids[name]

    @property
    def users_(self) -> NDArray[Any]:
        """The ids of the users in the training data."""
        return self._ids_of("user_ids")

    @property
    def items_(self) -> NDArray[Any]:
        """The ids of the items in the training data."""
        return self._ids_of("item_ids")

    def _history(self, seen: Any, include_seen: bool) -> Ratings | None:
        if isinstance(seen, Ratings):
            return seen
        if seen is not None:
            return as_ratings(seen, None, self._seen_content(), self._limits, input_options({}, self._fitted))
        if self._seen is None and not include_seen:
            raise ValueError(
                "a loaded model does not know what its users already have; give their ratings as seen, "
                "or include_seen=True to list those items too"
            )
        return self._seen

    def _own(self, items: Any) -> Any:
        if isinstance(items, Candidates) and items._model is not self._model:
            raise ValueError("the candidates were prepared for another model")
        return items

    def _among(self, items: Any, **given: Any) -> tuple[int | None, Options]:
        """The prepared candidates of a request, and its options."""
        if isinstance(items, Candidates) and given["min_count"] is None:
            return items._handle._as_parameter_.value, _usual_options(**given)
        return None, _list_options(self._own(items), **given)

    def _one_list(self, function: Any, *arguments: object) -> Scored:
        model = self._fitted
        key = LISTS, self.n_jobs, self.max_memory
        (numbers, scores), messages = model.predictors.ask(model, key, function, [arguments])
        warn_all(messages)
        items = self.items_.take(np.frombuffer(numbers, np.uint32)).tolist()
        return list(zip(items, memoryview(scores).cast("f"), strict=True))

    def _request(
        self, user: bytes, seen: Ratings | None, history: list[Any], values: Any, among: tuple[int | None, Options]
    ) -> Scored:
        return self._ask(c.predict_items, (user, seen, history, values, among[0]), among[1]._as_parameter_)

    def _ask(self, function: Any, fields: tuple[Any, ...], *arguments: object) -> Scored:
        """The fields are those of a rowfit_list_request."""
        user, seen, history, values, candidates = fields
        texts = text_array(id_texts(history)) if history else None
        request = ListRequest(
            REQUEST_SIZE,
            GivenText(user, len(user)),
            None if seen is None else seen._as_parameter_,
            None if texts is None else ctypes.addressof(texts),
            None if values is None else values.ctypes.data,
            len(history),
            candidates,
        )
        with contextlib.nullcontext() if seen is None else seen._lock:
            return self._one_list(function, ctypes.addressof(request), *arguments)

    def _lists(self, function: Any, before: tuple[object, ...], keys: list[Any], options: Options) -> tuple[Any, ...]:
        """The length of each key's list, and the items and the scores of all of them."""
        calling, lists = Call(self._limits), list[bytes]()
        receive = RatingCallback(calling.guard(lambda at, count: lists.append(rating_bytes(at, count))))
        if keys:
            calling.run(function, self._model, *before, IdColumn(keys), len(keys), options, receive, None)
        rows = np.frombuffer(b"".join(lists), RATING)
        items = self.items_[_item_numbers(self._model, rows["item"]["data"])]
        return [len(own) // RATING.itemsize for own in lists], items, rows["value"]

    def _measure_lists(self, test: Ratings, seen: Ratings | None, **given: Any) -> dict[str, float]:
        metrics = MfRankingMetrics()
        self._call(c.mf_evaluate_ranking, self._fitted, test, seen, Options("mf_recommend", **given), metrics)
        return metrics.as_dict()

    def candidates(self, items: ArrayLike | None = None, *, min_count: int | None = None) -> Candidates:
        """Prepares a filter once, so that many requests can reuse it as their `items` or `among`.

        The filter allows those of `items` that have at least `min_count` ratings or users in the training data.
        """
        return Candidates(self, items, min_count)

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        seen: Any = None,
        items: ArrayLike | Candidates | None = None,
        include_seen: bool = False,
        min_count: int | None = None,
        rank_by: str | None = None,
        filter_only: bool = False,
        as_frame: bool = False,
    ) -> Any:
        """Returns a user's `n` best items as `(item, score)` pairs, or for several users a dictionary of such lists.

        Args:
            users: One user id, a collection of ids, or `None` for all users.
            n: The number of items in each list.
            seen: The users' histories, in any form that `fit` takes. The default is the training data, which a loaded
                model does not have. It may also be a plain list of items: a `Recommender` adds these to the user's
                history, and a `MatrixFactorization` only leaves them out.
            items: Restricts the lists to these items, or to the result of `candidates`.
            include_seen: Allows items from a user's history in the list. By default they are left out.
            min_count: Restricts the lists to items with at least this many ratings or users in the training data.
            rank_by: For a `MatrixFactorization` of ratings, `"rating"` ranks by the predicted rating alone. The default
                blends it with popularity.
            filter_only: A `MatrixFactorization` normally fits each user to their new items in `seen`. With this option
                it only leaves those items out.
            as_frame: Returns a pandas data frame with the columns `user`, `item` and `score` instead.
        """
        self._fitted  # noqa: B018
        seen = list(seen) if isinstance(seen := import_arrow(seen), Iterator) else seen
        seen = [] if is_frame(seen) and len(seen) == 0 else seen
        is_list = seen is not None and _are_items(seen)
        kept = self._seen if self._is_item_based else None
        left_out, rated = (_listed(seen), kept) if is_list else ([], self._history(seen, include_seen))
        given = {"top": n, "include_seen": include_seen, "min_count": min_count, "rank_by": rank_by}
        given["filter_only"] = filter_only or (not self._is_item_based and (is_list or seen is None))
        if users is not None and _is_one(users) and not as_frame:
            return self._request(id_texts(_listed(users))[0], rated, left_out, None, self._among(items, **given))

        if users is None:
            users = self.users_ if rated is None or seen is None else rated._users()
        keys = _listed(users)
        if is_list and self._is_item_based:
            among = self._among(items, **given)
            found = _joined([self._request(user, rated, left_out, None, among) for user in id_texts(keys)])
        else:
            if keys and left_out:
                repeated = [user for user in keys for _ in left_out]
                rated = from_columns(repeated, left_out * len(keys), None, True, self._limits)
            found = self._lists(c.mf_recommend, (rated,), keys, _list_options(self._own(items), **given))
        return _as_frame(("user", "item"), keys, *found) if as_frame else _as_dictionary(keys, *found)

    def recommend_for(
        self,
        history: Any,
        n: int = 10,
        *,
        items: ArrayLike | Candidates | None = None,
        include_seen: bool = False,
        min_count: int | None = None,
        rank_by: str | None = None,
    ) -> Scored:
        """Returns the `n` best `(item, score)` pairs for someone who is known only by their `history`.

        `history` is a list of items that they liked, or a dictionary or Series that maps items to counts or ratings.
        The other arguments are as in `recommend`.
        """
        among = self._among(items, top=n, include_seen=include_seen, min_count=min_count, rank_by=rank_by)
        return self._request(b"", None, *history_of(history), among)

    def similar_items(
        self,
        items: Any = None,
        n: int = 10,
        *,
        among: ArrayLike | Candidates | None = None,
        min_count: int | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Returns the `n` items most similar to an item, as `(item, similarity)` pairs.

        If `items` is a collection, or `None` for all items, the result is a dictionary of such lists. `among` and
        `min_count` restrict the results, as `items` and `min_count` do in `recommend`. With `as_frame`, the result is a
        pandas data frame with the columns `item`, `similar` and `score`.
        """
        self._fitted  # noqa: B018
        keys = _listed(self.items_ if items is None else items)
        if items is not None and _is_one(items) and not as_frame:
            (text,), (prepared, options) = id_texts(keys), self._among(among, top=n, min_count=min_count)
            return self._one_list(c.predict_similar, GivenText(text, len(text)), prepared, options._as_parameter_)
        found = self._lists(c.mf_similar, (), keys, _list_options(self._own(among), top=n, min_count=min_count))
        return _as_frame(("item", "similar"), keys, *found) if as_frame else _as_dictionary(keys, *found)


def _item_numbers(model: Model, addresses: NDArray[np.uintp]) -> NDArray[np.intp]:
    """A listed item's text lies in the model's own table of ids."""
    tensor = model._tensor("item_ids")
    return np.searchsorted(np.ctypeslib.as_array(tensor.offsets, (tensor.shape[0],)), addresses - np.uintp(tensor.data))


def _joined(lists: list[Scored]) -> tuple[Any, ...]:
    items, scores = ([pair[part] for own in lists for pair in own] for part in range(2))
    return list(map(len, lists)), np.array(items, dtype=object), np.array(scores, np.float32)


def _as_dictionary(keys: list[Any], lengths: list[int], items: NDArray[Any], scores: NDArray[Any]) -> dict[Any, Scored]:
    pairs, ends = list(zip(items.tolist(), scores.tolist(), strict=True)), np.cumsum(lengths).tolist()
    return {key: pairs[end - length : end] for key, length, end in zip(keys, lengths, ends, strict=True)}


def _as_frame(names: tuple[str, str], keys: list[Any], lengths: list[int], items: Any, scores: Any) -> Any:
    import pandas as pd

    asked = pd.Series(keys).repeat(lengths).reset_index(drop=True)
    return pd.DataFrame({names[0]: asked, names[1]: items, "score": scores})
