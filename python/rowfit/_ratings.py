"""Ratings and counts: from files, data frames, arrays and sparse matrices."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rowfit._call import Call, Guarded, Handle, Limits, call
from rowfit._columns import COUNTS, RATINGS, columns_of
from rowfit._library import c
from rowfit._matrix import Floats, as_floats, refuse_masked
from rowfit._options import Options
from rowfit._structs import RATING, Ids, RatingCallback, decode
from rowfit._texts import Paths, Texts, c_paths, is_path, natural, spell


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
        if ids.dtype.kind == "f":
            _check_exact(ids)
        self.count = len(ids)
        with np.errstate(invalid="ignore"):
            integers = ids.astype(np.int64, order="C", copy=False) if ids.dtype.kind in "iuf" else None
        if integers is not None and (
            ids.dtype.kind == "i"
            or (np.array_equal(integers, ids) and (ids.dtype.kind == "f" or (integers >= 0).all()))
        ):
            self.are_integers, self._kept = True, [np.require(integers, requirements=["C", "A"])]
            super().__init__(integers=self._kept[0].ctypes.data)
            return
        places: dict[Any, int] = {}
        picks = np.fromiter((places.setdefault(own, len(places)) for own in ids.tolist()), np.intp, len(ids))
        for kind in {type(own) for own in places if isinstance(own, float | np.floating)}:
            _check_exact(np.array([own for own in places if type(own) is kind]))
        self.are_integers = all(isinstance(own, int | float | np.number) for own in places)
        self._texts = Texts(map(spell, places))
        self._kept = [self._texts.array[field][picks] for field in ("data", "size")]
        super().__init__(None, *(array.ctypes.data for array in self._kept))


class Receiver:
    """Collects what a rowfit_rating_fn receives. Ids are numbered, so that each is decoded once."""

    def __init__(self, calling: Call) -> None:
        self.ids: tuple[dict[bytes, int], dict[bytes, int]] = ({}, {})
        self.batches: list[tuple[list[int], list[int], Floats]] = []
        ids, batches = self.ids, self.batches

        def receive(address: int | None, count: int) -> None:
            rows = np.frombuffer(ctypes.string_at(address, count * RATING.itemsize) if address else b"", RATING)
            batches.append((_number(rows["user"], ids[0]), _number(rows["item"], ids[1]), rows["value"].copy()))

        self._as_parameter_ = RatingCallback(calling.guard(receive))

    def texts(self, side: int) -> list[str]:
        return [decode(own) for own in self.ids[side]]


def _number(texts: NDArray[Any], numbers: dict[bytes, int]) -> list[int]:
    places = texts.tolist()
    known = {place: numbers.setdefault(ctypes.string_at(*place), len(numbers)) for place in dict.fromkeys(places)}
    return [known[place] for place in places]


class Ratings(Guarded):
    """Ratings, or counts, that the library holds. A `MatrixFactorization` takes them."""

    def __init__(self, handle: Handle, are_counts: bool, have_integer_ids: tuple[bool, bool] = (True, True)) -> None:
        super().__init__(handle)
        self._are_counts, self._have_integer_ids = are_counts, have_integer_ids

    def __len__(self) -> int:
        return int(c.ratings_count(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_columns, (*self.to_arrays(), self._are_counts)

    def _pairs(self) -> "Ratings":
        """Without the values."""
        return from_columns(*self.to_arrays()[:2], None, True)

    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any], Floats]:
        """The users, the items and the values. Ids are integers if all of them are."""
        calling = Call()
        receiver = Receiver(calling)
        calling.run(c.ratings_visit, self, receiver, None)
        users, items, values = (np.concatenate([batch[part] for batch in receiver.batches]) for part in range(3))
        ids = [own_ids(receiver.texts(side), self._have_integer_ids[side]) for side in range(2)]
        return ids[0][users], ids[1][items], values


def own_ids(texts: list[str], may_be_integers: bool) -> NDArray[Any]:
    return natural(texts) if may_be_integers else np.array(texts, dtype=object)


def read_ratings(
    paths: Paths,
    *,
    implicit: bool = False,
    n_jobs: int | None = None,
    max_memory: int | str | None = None,
    **options: Any,
) -> Ratings:
    """Reads a table of users, items and ratings; with `implicit`, counts. The options are the command's flags."""
    return _read(paths, implicit, Limits(n_jobs, max_memory), options)


def _read(paths: Paths, implicit: bool, limits: Limits | None, options: dict[str, Any]) -> Ratings:
    made = Handle("ratings")
    read = c.ratings_read_counts if implicit else c.ratings_read
    call(read, *c_paths(paths), Options("input", **options), made.out, limits=limits)
    return Ratings(made, implicit)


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
    return Ratings(made, are_counts, (sides[0].are_integers, sides[1].are_integers))


def as_ratings(X: Any, y: ArrayLike | None, are_counts: bool, limits: Limits | None) -> Ratings:
    if isinstance(X, Ratings) or is_path(X):
        if y is not None:
            raise ValueError("a file has its own ratings; leave y out")
        return X if isinstance(X, Ratings) else _read(X, are_counts, limits, {})
    users, items, *values = columns_of(X, None if y is not None else COUNTS if are_counts else RATINGS)
    return from_columns(users, items, values[0] if values else y, are_counts, limits)


def as_history(X: Any, are_counts: bool, limits: Limits | None) -> Ratings:
    """What users have seen, which needs no ratings."""
    if are_counts or isinstance(X, Ratings):
        return as_ratings(X, None, are_counts, limits)
    if is_path(X):
        made = Handle("ratings")
        call(c.ratings_read_history, *c_paths(X), None, made.out, limits=limits)
        return Ratings(made, are_counts=False)
    users, items, *values = columns_of(X, RATINGS)
    return from_columns(users, items, values[0] if values else None, not values, limits)
