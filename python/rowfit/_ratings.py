"""Ratings and counts: from files, data frames, arrays and sparse matrices."""

import ctypes
import warnings
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from rowfit._arrow import ArrowColumn, import_arrow
from rowfit._call import Call, Guarded, Handle, Limits, RowfitWarning, call
from rowfit._errors import check
from rowfit._frames import Columns, as_array, as_seconds, columns_of_frame, holds_lists, input_options, is_frame
from rowfit._library import c
from rowfit._matrix import Floats, are_data_files, as_csr, as_floats, refuse_masked
from rowfit._options import Options
from rowfit._structs import RATING, Ids, RatingCallback, decode
from rowfit._texts import Paths, Texts, c_paths, encode, is_missing, is_path, parse_ids, spell

RATINGS, COUNTS, HISTORY, PAIRS, EVENTS = range(5)
USER, ITEM, VALUE, TIME, EVENT = range(5)


def _check_exact(ids: NDArray[Any]) -> None:
    if (np.abs(ids) >= 2.0 ** (np.finfo(ids.dtype).nmant + 1)).any():
        raise ValueError(f"the ids are too great for {ids.dtype} to tell apart; give them as integers or strings")


class IdColumn(Ids):
    """A rowfit_ids, with the memory that it points into. Each different string is encoded once."""

    def __init__(self, column: Any) -> None:
        refuse_masked(column)
        ids = np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)
        if ids.ndim != 1:
            raise ValueError(f"ids must be in one column, not of shape {ids.shape}")
        self.count = len(ids)
        ids, self.are_integers = _plain_ids(ids)
        if ids.dtype == np.int64:
            self._kept = [np.require(ids, requirements=["C", "A"])]
            super().__init__(integers=self._kept[0].ctypes.data)
            return
        places: dict[Any, int] = {}
        picks = np.fromiter((places.setdefault(own, len(places)) for own in ids.tolist()), np.intp, len(ids))
        self._texts = Texts(map(spell, places))
        self._kept = [self._texts.array[field][picks] for field in ("data", "size")]
        super().__init__(None, *(array.ctypes.data for array in self._kept))


def id_texts(ids: list[Any]) -> list[bytes]:
    """A few ids as the library spells them."""
    kinds = set(map(type, ids))
    if kinds == {int}:
        return [b"%d" % own for own in ids]
    plain = ids if kinds == {str} else _plain_ids(np.array(ids, dtype=object))[0].tolist()
    texts = [encode(spell(own)) for own in plain]
    if b"" in texts:
        raise ValueError("an id is empty")
    return texts


def rating_bytes(address: int | None, count: int) -> bytes:
    """A copy of an array of rowfit_rating."""
    return ctypes.string_at(address, count * RATING.itemsize) if address else b""


class Receiver:
    """Collects what a rowfit_rating_fn receives. Ids are numbered, so that each is decoded once."""

    def __init__(self, calling: Call) -> None:
        self.ids: tuple[dict[bytes, int], dict[bytes, int]] = ({}, {})
        self.batches: list[tuple[list[int], list[int], Floats]] = []
        ids, batches = self.ids, self.batches

        def receive(address: int | None, count: int) -> None:
            rows = np.frombuffer(rating_bytes(address, count), RATING)
            batches.append((_number(rows["user"], ids[0]), _number(rows["item"], ids[1]), rows["value"].copy()))

        self._as_parameter_ = RatingCallback(calling.guard(receive))

    def texts(self, side: int) -> list[str]:
        return [decode(own) for own in self.ids[side]]


def _number(texts: NDArray[Any], numbers: dict[bytes, int]) -> list[int]:
    places = texts.tolist()
    known = {place: numbers.setdefault(ctypes.string_at(*place), len(numbers)) for place in dict.fromkeys(places)}
    return [known[place] for place in places]


class Ratings(Guarded):
    """Ratings, counts or events in the library's memory, from `read_ratings` or `read_events`.

    `MatrixFactorization` and `Recommender` accept it as `X`. Only a `Recommender` trains on events.
    """

    def __init__(self, handle: Handle, content: int, have_integer_ids: tuple[bool, bool] = (True, True)) -> None:
        super().__init__(handle)
        self._are_counts, self._are_events = bool(c.ratings_are_counts(self)), content == EVENTS
        self._have_integer_ids = have_integer_ids

    def _locked(self) -> Any:
        """Only training changes them, through `ExclusiveRatings`."""
        return self._lock

    def __len__(self) -> int:
        return int(c.ratings_count(self))

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._are_events:
            return from_columns, (*self.to_arrays(), self._are_counts)
        address = c.ratings_times(self)
        times = [np.frombuffer(ctypes.string_at(address, len(self) * np.float64().itemsize))] if address else []
        return _restore_events, ([*self.to_arrays(), *times], self._are_counts)

    def _pairs(self) -> "Ratings":
        """Without the values."""
        return from_columns(*self.to_arrays()[:2], None, True)

    def _users(self) -> NDArray[Any]:
        users = self.to_arrays()[USER]
        return np.array(list(dict.fromkeys(users.tolist())), users.dtype)

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any], Floats]:
        """Returns three arrays: the users, the items and the values. Ids are integers if all of them are."""
        calling = Call()
        receiver = Receiver(calling)
        calling.run(c.ratings_visit, self, receiver, None)
        users, items, values = (np.concatenate([batch[part] for batch in receiver.batches]) for part in range(3))
        ids = [own_ids(receiver.texts(side), self._have_integer_ids[side]) for side in range(2)]
        return ids[0][users], ids[1][items], values


class ExclusiveRatings:
    """Ratings as the argument of a training, which reorders them while it runs."""

    def __init__(self, ratings: Ratings) -> None:
        self._ratings, self._as_parameter_ = ratings, ratings._as_parameter_
        self._lock, self._locked = ratings._lock, ratings._lock.without_readers


def own_ids(texts: list[str], may_be_integers: bool) -> NDArray[Any]:
    return parse_ids(texts) if may_be_integers else np.array(texts, dtype=object)


def read_ratings(
    paths: Paths | Any,
    *,
    implicit: bool = False,
    n_jobs: int | None = None,
    max_memory: int | str | None = None,
    **options: Any,
) -> Ratings:
    """Reads users, items and ratings for a `MatrixFactorization`, from one or more files or a data frame.

    With `implicit`, the values are counts. `options` are the command line's input flags, such as `layout="wide"`.
    """
    return _read_frame_or_files(
        paths, COUNTS if implicit else RATINGS, Limits(n_jobs, max_memory), input_options(options)
    )


def read_events(
    paths: Paths | Any, *, n_jobs: int | None = None, max_memory: int | str | None = None, **options: Any
) -> Ratings:
    """Reads a log of events for a `Recommender`, from one or more files or a data frame.

    `options` are the command line's input flags, such as `time_column="date"`. `event_weights` is a dictionary, such as
    `{"view": 1, "purchase": 5, "*": 0}`.
    """
    return _read_frame_or_files(paths, EVENTS, Limits(n_jobs, max_memory), input_options(options))


def _read_frame_or_files(source: Any, content: int, limits: Limits, options: Options) -> Ratings:
    source = import_arrow(source)
    read = _from_table if is_frame(source) else _read
    return read(source, content, limits, options)


def _restore_events(columns: list[NDArray[Any]], are_counts: bool) -> Ratings:
    names = ["user", "item", "score", "time"][: len(columns)]
    columns[TIME:] = [np.where(np.isinf(times), np.nan, times) for times in columns[TIME:]]
    options = input_options({"values": "counts" if are_counts else "ratings"})
    with warnings.catch_warnings():  # Their first reading has warned.
        warnings.simplefilter("ignore", RowfitWarning)
        return _from_named_columns(names, columns, EVENTS, None, options)


def _read(paths: Paths, content: int, limits: Limits | None, options: Options) -> Ratings:
    made = Handle("ratings")
    readers = {COUNTS: c.ratings_read_counts, HISTORY: c.ratings_read_history, EVENTS: c.ratings_read_events}
    call(readers.get(content, c.ratings_read), *c_paths(paths), options, made.out, limits=limits)
    return Ratings(made, content)


def _table_of(X: Any) -> tuple[list[str] | None, list[Any]]:
    """The names and the columns. Numbers name a data frame's items, unless they only count its columns."""
    if is_frame(X := import_arrow(X)):
        is_counted = list(X.columns) == list(range(len(X.columns)))
        keys = list(getattr(getattr(X, "index", None), "names", [None]))
        is_pivot = not is_counted and all(isinstance(name, int | np.integer) for name in X.columns)
        if is_pivot or (getattr(X.columns, "name", None) is not None and None not in keys):
            return [str(name or "") for name in keys[:1]] + [*map(str, X.columns)], [X.index, *columns_of_frame(X)]
        return None if is_counted else [str(name) for name in X.columns], columns_of_frame(X)
    refuse_masked(X)
    table = np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
    if table.ndim != 2 or table.shape[1] < 2:
        raise ValueError(f"ratings need a column of users and one of items, but their shape is {table.shape}")
    return None, list(table.T)


def _find(names: list[str] | None, columns: list[Any], content: int, options: Options) -> dict[int, int]:
    """The place of each role that has a column."""
    places = np.empty(EVENT + 1, np.int64)
    check(c.ratings_find_columns, Columns(names, columns, ()), options, content, places)
    return {role: place for role, place in enumerate(places.tolist()) if place >= 0}


def _plain_ids(column: Any) -> tuple[NDArray[Any], bool]:
    """As integers where they can be, which are the fastest to read; and whether they are all numbers."""
    ids = as_array(column)
    if holds_lists(ids):
        return ids, all(isinstance(item, int | np.integer) for own in ids if not is_missing(own) for item in own[:1])
    if ids.dtype.kind not in "iuf":
        kinds = set(map(type, ids.tolist()))
        for kind in (own for own in kinds if issubclass(own, float | np.floating)):
            _check_exact(np.array([own for own in ids.tolist() if type(own) is kind]))
        return ids, all(issubclass(kind, int | float | np.number) for kind in kinds)
    if ids.dtype.kind == "f":
        _check_exact(ids)
    with np.errstate(invalid="ignore"):
        integers = np.ascontiguousarray(ids, np.int64)
    is_exact = ids.dtype.kind == "i" or (
        np.array_equal(integers, ids) and (ids.dtype.kind == "f" or integers.min(initial=0) >= 0)
    )
    return integers if is_exact else ids, True


def _from_table(X: Any, content: int, limits: Limits | None, options: Options, y: ArrayLike | None = None) -> Ratings:
    return _from_named_columns(*_table_of(X), content, limits, options, y)


def _with_values(
    names: list[str] | None, columns: list[Any], places: dict[int, int], y: ArrayLike, content: int
) -> tuple[list[str] | None, list[Any], dict[int, int]]:
    """Only the columns that have a role, with `y` for the values. A "score" may be a rating or a count."""
    roles = sorted({*places, VALUE})
    values = as_floats(import_arrow(y))
    if values.shape != (len(columns[0]),):
        raise ValueError(f"there are {len(columns[0])} users, but not one item and one value for each")
    name = "score" if content == EVENTS else "rating"
    return (
        names and [name if role == VALUE else names[places[role]] for role in roles],
        [values if role == VALUE else columns[places[role]] for role in roles],
        {role: place for place, role in enumerate(roles)},
    )


def _from_named_columns(
    names: list[str] | None,
    columns: list[Any],
    content: int,
    limits: Limits | None,
    options: Options,
    y: ArrayLike | None = None,
) -> Ratings:
    places = _find(names, columns, content if y is None or content == EVENTS else PAIRS, options)
    if y is not None and ITEM in places:
        names, columns, places = _with_values(names, columns, places, y, content)
    if TIME in places and (seconds := as_seconds(columns[places[TIME]])) is not None:
        faster = [seconds if place == places[TIME] else own for place, own in enumerate(columns)]
        columns = faster if _find(names, faster, content, options) == places else columns
    are_integers = [True, True]
    for side in places.keys() & {USER, ITEM}:
        own = columns[places[side]]
        is_arrow = isinstance(own, ArrowColumn)
        columns[places[side]], are_integers[side] = (own, own.has_numbers) if is_arrow else _plain_ids(own)
    is_plain = VALUE in places and not isinstance(columns[places[VALUE]], ArrowColumn)
    if is_plain and (values := as_array(columns[places[VALUE]])).dtype.kind in "biuf":
        columns[places[VALUE]] = as_floats(values)
    made, frame = Handle("ratings"), Columns(names, columns, places.values() if ITEM in places else None)
    call(c.ratings_from_frame, frame, options, content, made.out, limits=limits)
    return Ratings(made, content, (are_integers[USER], are_integers[ITEM]))


def _cells(sparse: Any) -> tuple[Any, Any, Any]:
    rows = as_csr(sparse)
    rows.check_format(full_check=True)
    cells = rows.tocoo()
    return cells.row, cells.col, cells.data


def pairs_of(X: Any, model: Handle) -> tuple[Any, ...]:
    """The users and the items."""
    if isinstance(X, Ratings) or scipy.sparse.issparse(X):
        return (X.to_arrays() if isinstance(X, Ratings) else _cells(X))[:2]
    names, columns = _table_of(X)
    places = _find(names, columns, PAIRS, input_options({}, model)) if len(columns[0]) else {USER: 0, ITEM: 1}
    if ITEM not in places:
        raise ValueError("give a row for each pair of a user and an item, not a table of users by items")
    return tuple(as_array(columns[places[role]]) for role in (USER, ITEM))


def from_columns(
    users: Any, items: Any, values: ArrayLike | None, are_counts: bool, limits: Limits | None = None
) -> Ratings:
    sides, numbers = (IdColumn(users), IdColumn(items)), None if values is None else as_floats(values)
    if numbers is None and not are_counts:
        raise ValueError("there are no ratings; give them as y or as a third column, or set implicit=True")
    if sides[1].count != sides[0].count or (numbers is not None and numbers.shape != (sides[0].count,)):
        raise ValueError(f"there are {sides[0].count} users, but not one item and one value for each")
    made = Handle("ratings")
    make = c.ratings_from_counts if are_counts else c.ratings_from_arrays
    call(make, *sides, numbers, sides[0].count, made.out, limits=limits)
    return Ratings(made, COUNTS if are_counts else RATINGS, (sides[0].are_integers, sides[1].are_integers))


def as_ratings(X: Any, y: ArrayLike | None, content: int, limits: Limits | None, options: Options) -> Ratings:
    if isinstance(X, Ratings) or is_path(X) or are_data_files(X):
        if y is not None:
            raise ValueError("a file has its own ratings; leave y out")
        return X if isinstance(X, Ratings) else _read(X, content, limits, options)
    if scipy.sparse.issparse(X):
        users, items, values = _cells(X)
        if content == EVENTS:
            return _from_named_columns(None, [users, items], content, limits, options, values if y is None else y)
        return from_columns(users, items, values if y is None else y, content == COUNTS, limits)
    return _from_table(X, content, limits, options, y)
