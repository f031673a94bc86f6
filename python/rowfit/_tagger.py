"""The sequence tagger."""

import ctypes
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowfit._arrow import import_arrow
from rowfit._call import warn
from rowfit._errors import advising
from rowfit._estimator import TopFeatures, top_features
from rowfit._frames import input_options, is_frame
from rowfit._library import c
from rowfit._options import Options, c_string
from rowfit._perceptron import Perceptron
from rowfit._predictor import FEW_ROWS, Arguments, Predictor, Task, text_array, warn_all
from rowfit._sentences import (
    MOST_KEYS,
    Key,
    Sentences,
    fields_of,
    flatten,
    keyed_rows,
    keys_of,
    make_sentences,
    read_with,
    tokens_of,
)
from rowfit._structs import GivenText, decode
from rowfit._texts import PathLike, encode, is_path, spell

Tags = Sequence[Sequence[str]]
TAGS = Task()


@dataclass(eq=False, repr=False, kw_only=True)
class Tagger(Perceptron):
    """Tags each token of a sentence, for example with a part of speech or an entity, like `rowfit train tagger`.

    `X` may be a path, `Sentences`, a data frame or a list of sentences. A list needs `y`, with a list of tags for each
    sentence. A token is a word, a tuple of columns with the word first, or a dictionary of features as in
    sklearn-crfsuite. Dictionaries replace the built-in features.
    """

    features: PathLike | list[str] | None = None
    """Your own feature templates, such as `"suffix3(word[-1])"`, as a list or as a file with one per line."""
    feature_columns: str | list[int] | None = None
    """The columns to learn from besides the word, counted from 1, as in `[2, 3]`. An empty list means none."""

    def _keys(self) -> list[Key]:
        return self._fitted.remember("keys", self._find_keys)

    def _find_keys(self) -> list[Key]:
        """For a model of dictionaries: the key of each column."""
        starts, templates = self._fitted.array("feature_starts").tolist(), self._model.strings("templates")
        keys = [Key(None, template.startswith("value(")) for template in templates[1:]]
        if templates != _templates_for(keys):
            raise ValueError("the model was not trained on dictionaries of features")
        ranges = list(itertools.pairwise(starts))[1:]
        names = ((self._feature_name(feature).split("=")[1] for feature in range(*own)) for own in ranges)
        found = (next((name for name in own if name not in ("<s>", "</s>", "")), None) for own in names)
        return [Key(name, key.is_weight) for name, key in zip(found, keys, strict=True)]

    def _feature_name(self, feature: int) -> str:
        buffer = ctypes.create_string_buffer(c.tagger_feature_name(self._model, feature, None, 0))
        c.tagger_feature_name(self._model, feature, buffer, len(buffer))
        return decode(buffer.raw)

    def _convert(self, X: Any, y: Tags | None, keys: Sequence[Key] | None = None, model: Any = None) -> Sentences:
        X, y = _materialized(X), _materialized(y)
        if _has_own_tags(X):
            if y is not None:
                raise ValueError("a file has its own tags; leave y out")
            with advising(X, "one sentence as [text.split()]"):
                return X if isinstance(X, Sentences) else read_with(X, input_options({}, model), self._limits)
        tokens, lengths = tokens_of(X), [len(sentence) for sentence in X]
        if tokens and isinstance(tokens[0], Mapping):
            tokens = keyed_rows([flatten(token) for token in tokens], self._keys() if keys is None else keys)
        if y is not None and [len(tags) for tags in y] != lengths:
            raise ValueError("y must have a tag for each token of each sentence")
        return make_sentences(tokens, None if y is None else tokens_of(y), lengths)

    def _choose_keys(self, X: Any) -> list[Key] | None:
        """None unless the tokens are dictionaries."""
        tokens = [] if _has_own_tags(X) else tokens_of(X)
        if not tokens or not isinstance(tokens[0], Mapping):
            return None
        if self.features is not None or self.feature_columns is not None:
            raise ValueError("dictionaries are the features themselves; leave features and feature_columns out")
        keys = keys_of([flatten(token) for token in tokens])
        if self.warm_start and self.__sklearn_is_fitted__():
            old = self._keys()
            if new := [key.name for key in keys if key.name not in {own.name for own in old}]:
                message = f"a warm start keeps the model's keys, so it ignores {len(new)} new, such as {new[0]!r}"
                warn(message)
            return old
        if len(keys) > MOST_KEYS:
            raise ValueError(
                f"the dictionaries have {len(keys)} keys, but the limit is {MOST_KEYS}; "
                f'write {{"word": "cat"}} for {{"word:cat": True}}'
            )
        return keys

    def fit(self, X: Any, y: Tags | None = None, *, valid: Any = None) -> "Tagger":
        """Trains on the tagged sentences.

        `valid` is optional validation data, whose accuracy and F1 are recorded in `history_`. It is a path, `Sentences`
        or a tuple `(X, y)`.
        """
        X = _materialized(X)
        if y is None and not _has_own_tags(X):
            raise ValueError("Tagger requires y to be passed, but the target y is None")
        keys, columns = self._choose_keys(X), self.feature_columns
        lines = _templates_for(keys) if keys is not None else self.features
        listed = columns if columns is None or isinstance(columns, str) else ",".join(map(str, columns)) or "none"
        text = None if lines is None or is_path(lines) else c_string("\n".join(lines))  # type: ignore[arg-type]
        path = lines if is_path(lines) else None
        templates = Options("template", features=path, feature_columns=listed, templates=text)
        valid_x, valid_y = valid if isinstance(valid, tuple) else (valid, None)
        sentences, others = self._convert(X, y, keys), None if valid is None else self._convert(valid_x, valid_y, keys)
        self._train(c.tagger_train, sentences, others, self._perceptron_options(self.warm_start), templates)
        return self

    def _as_request(self, tokens: list[Any]) -> tuple[object, ...]:
        if isinstance(tokens[0], Mapping):
            tokens = keyed_rows([flatten(token) for token in tokens], self._keys())
        fields = tokens if set(map(type, tokens)) == {str} else list(map(spell, fields_of(tokens)))
        texts = [field.encode("utf-8", "surrogateescape") for field in fields]
        return text_array(texts), len(fields) // len(tokens), len(tokens)

    def predict(self, X: Any) -> list[list[str]]:
        """Returns a list of tags for each tokenized sentence. For raw text, use `annotate`."""
        X, names = _materialized(X), self._fitted.remember("tags", lambda: self.classes_)
        is_few = type(X) is list and len(X) <= FEW_ROWS and all(type(own) is list and own for own in X)
        if answers := self._ask_each(TAGS, c.predict_tokens, list(map(self._as_request, X)) if is_few else None):
            return _split(names, memoryview(answers[0]).cast("I"), X)

        sentences = self._convert(X, None, model=self._model)
        numbers = np.empty(c.sentences_tokens(sentences), np.uint32)
        if len(numbers):
            self._call(c.tagger_predict, self._model, sentences, numbers)
        return _split(names, numbers.tolist(), sentences._ranges() if _has_own_tags(X) else X)

    def annotate(self, texts: Iterable[str], tokenize: bool | None = None) -> list[dict[str, Any]]:
        """Tokenizes and tags raw texts, and returns a dictionary for each.

        The dictionary has the `words`, their `tags`, their `offsets` in the text, and the `spans`. Each span has a
        `label`, `text`, `start`, `end` and `confidence`. With `tokenize=False`, texts are split only at white space.
        With `True`, even a text that already looks tokenized is tokenized.
        """
        own = list(texts)
        if isinstance(texts, str) or not all(isinstance(text, str) for text in own):
            raise TypeError("annotate takes a list of strings, such as [text]; predict takes lists of tokens")
        rows: Arguments = [(GivenText(text, len(text)),) for text in map(encode, own)]
        model, key = self._fitted, (Task(tokenize=tokenize), self.n_jobs, self.max_memory)
        records, messages = model.predictors.ask(model, key, c.predict_text, rows, Predictor.describe)
        warn_all(messages)
        return records

    def evaluate(self, X: Any, y: Tags | None = None) -> dict[str, Any]:
        """Returns a dictionary with the `accuracy`, and the `f1` if the tags mark spans.

        Its `labels` entry has the precision, recall and F1 of each tag or type of span.
        """
        return self._evaluate(c.tagger_evaluate, self._convert(X, y, model=self._fitted), "tokens")

    def score(self, X: Any, y: Tags | None = None) -> float:
        """Returns the F1 if the tags mark spans, and otherwise the accuracy."""
        result = self.evaluate(X, y)
        return float(result.get("f1", result["accuracy"]))

    def top_features(self, n: int = 10) -> TopFeatures:
        """Returns the `n` features that most favour each of `classes_`, as `(feature, weight)` pairs."""
        return top_features(c.perceptron_top_features, self._fitted, len(self.classes_), n, self._feature_name)

    @property
    def classes_(self) -> list[str]:
        """The tags that the model can predict."""
        return self._fitted.strings("labels")

    @property
    def templates_(self) -> list[str]:
        """The feature templates that the model uses."""
        return self._fitted.strings("templates")


def _split(names: list[str], numbers: Iterable[int], sentences: Iterable[Sized]) -> list[list[str]]:
    tags = map(names.__getitem__, numbers)
    return [list(itertools.islice(tags, len(sentence))) for sentence in sentences]


def _has_own_tags(X: Any) -> bool:
    """Whether it holds both sentences and tags, unlike a list."""
    return isinstance(X, Sentences) or is_path(X) or is_frame(X)


def _materialized(sentences: Any) -> Any:
    """Turns a generator into a list, because the sentences are read more than once."""
    sentences = import_arrow(sentences)
    return list(sentences) if isinstance(sentences, Iterator) else sentences


def _templates_for(keys: Sequence[Key]) -> list[str]:
    parts = (("value(column{}[0])" if key.is_weight else "column{}[0]").format(at) for at, key in enumerate(keys, 2))
    return ["word[0]", *parts]
