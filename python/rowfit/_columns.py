"""Which columns of a table are its users, its items and its values."""

import re
from typing import Any

import numpy as np
import scipy.sparse

from rowfit._call import warn
from rowfit._matrix import as_csr, refuse_masked

# Names, from the surest to the least sure, so that a frame is read as the command reads its file.
USERS = ("(user|customer)id", "user|customer", "visitor(id)?")
ITEMS = ("(item|movie|product)id", "item|movie|product", "(song|book)(id)?", "artist(id)?")
RATINGS = ("rating", "score|quantity|count", "stars|plays")
COUNT_WORDS = (
    "count|counts|cnt|n|quantity|qty|units|weight|freq|frequency|times|plays|views|visits|clicks|playcount|listencount"
    "|purchases|listens|stars"
)
COUNTS = (*RATINGS[:2], COUNT_WORDS)
EARLIEST_TIME, DATES = 1e8, (1970e4, 2100e4)  # As Unix times, and as 20240131.
SAMPLE_ROWS = 1000
NO_ID = re.compile(r"^(unnamed 0)?$|\b(time|date|timestamp|datetime)\b")
NO_VALUE = re.compile(r"\b(ts|epoch|utc|day|month|year|when|created|updated)\b|(time|date|stamp|ed at|ed on|\bid)$")
WIDEST_PLAIN_TABLE = 4  # With a time, as in MovieLens.


def _words(name: object) -> str:
    """In lower case with spaces between, whether it is userId or USER_ID."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _named(words: list[str], patterns: tuple[str, ...]) -> int | None:
    joined = [own.replace(" ", "") for own in words]
    return next((place for own in patterns for place, name in enumerate(joined) if re.fullmatch(own, name)), None)


def _count_by_word(names: list[Any], others: list[int]) -> list[int]:
    """The column that has a count's word in its name, as `play_count` does, if there is one."""
    found = [place for place in others if re.search(rf"\b({COUNT_WORDS})\b", _words(names[place]))]
    if len(found) > 1:
        raise ValueError(f"both {names[found[0]]!r} and {names[found[1]]!r} could be the count; give one of them as y")
    return found


def _holds_counts(column: Any) -> bool:
    """Not if its first rows are times or words."""
    try:
        numbers = np.asarray(column[:SAMPLE_ROWS], dtype=object).astype(float)
    except (TypeError, ValueError):
        return False
    return not ((numbers >= EARLIEST_TIME).all() or ((numbers >= DATES[0]) & (numbers <= DATES[1])).all())


def _choose(names: list[Any], values: tuple[str, ...] | None) -> list[int]:
    """A role that no name picks takes the next column that is left, with a warning if that is a guess."""
    words = [_words(name) for name in names]
    named = [_named(words, patterns) for patterns in (USERS, ITEMS, values or RATINGS)]
    others = [place for place, own in enumerate(words) if place not in named and not NO_ID.search(own)]
    if len(others) < named[:2].count(None):
        raise ValueError(f"cannot tell the users and the items among the columns {names}; call them user and item")
    usable = sorted([*others, *(place for place in named if place is not None)])
    chosen = [others.pop(0) if place is None else place for place in named[:2]]
    if values and named[2] is not None:
        chosen.append(named[2])
    elif values:
        others = [place for place in others if not NO_VALUE.search(words[place])]
        if values is COUNTS and not all(own.isdigit() for own in words):
            return chosen + _count_by_word(names, others)
        others.sort(key=lambda place: place < max(chosen))
        chosen, others = chosen + others[:1], others[1:]
    is_wide = named == [None] * 3 and len(usable) > WIDEST_PLAIN_TABLE
    if is_wide or (others and None in named[: len(chosen)] and chosen != usable[: len(chosen)]):
        taken = ", ".join(
            f"{names[own]!r} as {role}" for own, role in zip(chosen, ("user", "item", "value"), strict=False)
        )
        advice = "a matrix of users by items must be sparse" if is_wide else "name them user, item and rating to choose"
        warn(f"of {len(names)} columns, took {taken}; {advice}")
    return chosen


def columns_of(X: Any, values: tuple[str, ...] | None = None) -> list[Any]:
    """The users and the items; and with `RATINGS` or `COUNTS`, the values if there are any."""
    if scipy.sparse.issparse(X):
        rows = as_csr(X)
        rows.check_format(full_check=True)
        cells = rows.tocoo()
        return [cells.row, cells.col, *([cells.data] if values else [])]
    if hasattr(X, "columns"):
        names = list(X.columns)
        places = _choose(names, values)
        columns = [X[names[place]].to_numpy() for place in places]
    else:
        refuse_masked(X)
        table = np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
        if table.ndim != 2 or table.shape[1] < 2:
            raise ValueError(f"ratings need a column of users and one of items, but their shape is {table.shape}")
        names = list(range(table.shape[1]))
        places = _choose(names, values)
        columns = [table[:, place] for place in places]
    is_guess = values is COUNTS and str(names[places[-1]]).isdigit()
    return columns[:2] if columns[-1].dtype.kind == "M" or (is_guess and not _holds_counts(columns[-1])) else columns
