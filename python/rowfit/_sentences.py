"""Sentences: from CoNLL files, and from lists of tokens or of feature dictionaries."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rowfit._arrow import import_arrow
from rowfit._call import Guarded, Handle, Limits, call
from rowfit._errors import check
from rowfit._frames import Columns, columns_of_frame, input_options, is_frame, names_of_frame
from rowfit._library import c
from rowfit._options import Options
from rowfit._texts import Paths, Texts, c_paths, spell

MOST_KEYS = 254
LARGEST_WEIGHT = 1e30


class Sentences(Guarded):
    """Sentences in the library's memory, with all of their columns, from `read_sentences`. A `Tagger` accepts them."""

    def __len__(self) -> int:
        return int(c.sentences_count(self))

    def _ranges(self) -> Iterator[range]:
        starts = (c.sentences_start(self, sentence) for sentence in range(len(self) + 1))
        return itertools.starmap(range, itertools.pairwise(starts))

    def column(self, index: int) -> list[list[str]]:
        """Returns the column at `index`, counted from 0, as a list of strings for each sentence."""
        index = range(c.sentences_width(self))[index]
        return [[str(c.sentences_field(self, token, index)) for token in tokens] for tokens in self._ranges()]

    @property
    def words(self) -> list[list[str]]:
        """The words of each sentence."""
        return self.column(c.sentences_word_column(self))

    @property
    def tags(self) -> list[list[str]]:
        """The tags of each sentence."""
        return self.column(c.sentences_tag_column(self))


def read_sentences(
    paths: Paths | Any, *, n_jobs: int | None = None, max_memory: int | str | None = None, **options: Any
) -> Sentences:
    """Reads sentences for a `Tagger`, from one or more CoNLL or CoNLL-U files or from a data frame.

    `options` are the command line's input flags, such as `tag_column="XPOS"`.
    """
    return read_with(paths, input_options(options), Limits(n_jobs, max_memory))


def read_with(paths: Any, options: Options, limits: Limits) -> Sentences:
    made, data = Handle("sentences"), import_arrow(paths)
    if is_frame(data):
        frame = Columns(names_of_frame(data), columns_of_frame(data))
        call(c.sentences_from_frame, frame, options, made.out, limits=limits)
    else:
        call(c.sentences_read, *c_paths(data), options, made.out, limits=limits)
    return Sentences(made)


def tokens_of(sentences: Sequence[Sequence[Any]]) -> list[Any]:
    if any(issubclass(kind, str | Mapping) for kind in set(map(type, sentences))):
        raise TypeError("each sentence must be a list of its tokens, as in [text.split()]; annotate takes raw text")
    return list(itertools.chain.from_iterable(sentences))


def fields_of(tokens: list[Any]) -> list[Any]:
    """Token after token. Each is a word, or has as many columns as the others."""
    kinds = set(map(type, tokens))
    if any(issubclass(kind, Mapping) for kind in kinds):
        raise TypeError("either every token is a dictionary, or none")
    have_columns = {issubclass(kind, tuple | list | np.ndarray) for kind in kinds}
    if True not in have_columns:
        return tokens
    if False in have_columns or len(set(map(len, tokens))) > 1:
        raise ValueError("every token must have as many columns as the first")
    return list(itertools.chain.from_iterable(tokens))


def make_sentences(tokens: list[Any], tags: list[Any] | None, lengths: Sequence[int]) -> Sentences:
    """The tags become the last column. Empty sentences are left out."""
    parts = [Texts(fields_of(tokens)), *([] if tags is None else [Texts(tags)])]
    fields = np.hstack([part.array.reshape(len(tokens), -1 if tokens else 1) for part in parts])
    counts, made = np.array([length for length in lengths if length], np.uint64), Handle("sentences")
    check(c.sentences_create, fields, fields.shape[1], counts, len(counts), made.out)
    return Sentences(made)


class Key(NamedTuple):
    """What a column of a model of dictionaries holds. Its name is None if no feature of it was kept."""

    name: str | None
    is_weight: bool = False


Features = dict[str, tuple[str, Any]]  # For each key, the rest of its name and its value.


def flatten(features: Mapping[str, Any], prefix: str = "") -> Features:
    """What is false or 0 is absent, and a name such as "suffix=ing" is split."""
    if not isinstance(features, Mapping):
        raise TypeError("either every token is a dictionary, or none")
    values: Features = {}
    for name, value in features.items():
        key, _, rest = f"{prefix}{name}".partition("=")
        if isinstance(value, Mapping):
            values |= flatten(value, f"{prefix}{name}:")
        elif isinstance(value, list | set | frozenset | tuple):
            values |= flatten({f"{name}:{item}": True for item in sorted(value)}, prefix)
        elif isinstance(value, str) or value:
            while key in values:
                key += "'"
            values[key] = rest, value
    return values


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def keys_of(tokens: Sequence[Features]) -> list[Key]:
    """A key's numbers are weights, unless all of them are 1."""
    weights = {key for token in tokens for key, (_, value) in token.items() if _is_number(value) and value != 1}
    found = ((key, key in weights and _is_number(value)) for token in tokens for key, (_, value) in token.items())
    return list(itertools.starmap(Key, dict.fromkeys(found)))


def _weight_field(key: str, rest: str, value: Any) -> str:
    if not _is_number(value):
        return f"{key}:0"
    if not abs(value) <= LARGEST_WEIGHT:
        raise ValueError(f"the feature {key!r} is NaN, infinite or too large")
    return f"{key}={rest}:{float(value)}" if rest else f"{key}:{float(value)}"


def keyed_rows(tokens: Sequence[Features], keys: Sequence[Key]) -> list[list[str]]:
    """A constant, and then a column for each key. Each field starts with its key, so that a model remembers them."""
    weights = {key.name for key in keys if key.is_weight}

    def field(token: Features, key: Key) -> str:
        if key.name is None:
            return ""
        rest, value = token.get(key.name, ("", None))
        if key.is_weight:
            return _weight_field(key.name, rest, value)
        if value is None or (key.name in weights and _is_number(value)):
            return key.name
        return f"{key.name}={rest}{value if isinstance(value, str) else '' if value == 1 else spell(value)}"

    return [["bias", *(field(token, key) for key in keys)] for token in tokens]
