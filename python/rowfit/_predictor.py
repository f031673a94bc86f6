"""Small requests, through predictors that are kept. They run on the caller's thread, and take no lock."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

from rowfit._call import Handle, Limits, make_context, warn
from rowfit._errors import check, exception_of
from rowfit._library import c
from rowfit._options import Options
from rowfit._results import each, records_of
from rowfit._structs import Error, ResultColumn, Results

PREDICT, TRANSFORM = range(2)
FEW_ROWS = 64  # More go to the library's threads as one batch.
VALUE_BYTES = 4
MOST_KEYS = 32  # A client may ask for any number of labels, and each takes a predictor.
Arguments = list[tuple[object, ...]]  # Of one request for each row.


class Task(NamedTuple):
    """What a predictor is made for."""

    kind: int = PREDICT
    top: int | None = None
    reconstruct: bool = False
    probabilities: bool = False
    explain: bool = False
    reasons: int | None = None
    tokenize: bool | None = None

    @property
    def options(self) -> Options:
        return Options("predictor", **{name: value for name, value in self._asdict().items() if name != "kind"})


Key = tuple[Task, int | None, int | str | None]  # With n_jobs and max_memory.


class Predictor:
    """A rowfit_predictor, for one thread at a time. It does not keep its model alive."""

    def __init__(self, model: Handle, task: Task, n_jobs: int | None, max_memory: int | str | None) -> None:
        self.messages: list[str] = []
        context = make_context(Limits(n_jobs, max_memory), self.messages)
        self._handle = Handle("predictor", context)
        check(c.predictor_create, context, model, task.kind, task.options, self._handle.out)
        self._error, self._results = Error(), ctypes.c_void_p()
        self._address = self._handle._as_parameter_.value
        self._outputs = ctypes.addressof(self._results), ctypes.addressof(self._error)
        self._known: dict[int | None, tuple[Results, list[ResultColumn]]] = {}

    def ask(self, function: Any, rows: Arguments) -> list[bytearray]:
        """Each column's values for all the rows."""
        joined: list[bytearray] = []
        for arguments in rows:
            if function(self._address, *arguments, *self._outputs):
                raise exception_of(self._error)
            results, columns = self._known.get(self._results.value) or self._look_at_results()
            size = results.width * VALUE_BYTES
            for number, column in enumerate(columns):
                if number == len(joined):
                    joined.append(bytearray())
                joined[number] += column.values[:size]
        return joined

    def describe(self, function: Any, rows: Arguments) -> list[dict[str, Any]]:
        """Each row's whole answer."""
        records = []
        for arguments in rows:
            if function(self._address, *arguments, *self._outputs):
                raise exception_of(self._error)
            records += records_of(self._results.value or 0)
        return records

    def _look_at_results(self) -> tuple[Results, list[ResultColumn]]:
        """A predictor's results stay where they are, and keep their columns."""
        address = self._results.value
        columns = list(map(ResultColumn.from_address, each(c.results_column, address)))
        return self._known.setdefault(address, (Results.from_address(address or 0), columns))


class Predictors:
    """A model's idle predictors. Taking one from a list, and putting it back, are each atomic."""

    def __init__(self) -> None:
        self._idle: dict[Key, list[Predictor]] = {}

    def ask(
        self, model: Handle, key: Key, function: Any, rows: Arguments, method: Any = Predictor.ask
    ) -> tuple[list[Any], list[str]]:
        """What a method of `Predictor` gives, and the warnings."""
        if key not in self._idle and len(self._idle) >= MOST_KEYS:
            self._idle.clear()
        idle = self._idle.setdefault(key, [])
        try:
            predictor = idle.pop()
        except IndexError:
            predictor = Predictor(model, *key)
        try:
            return method(predictor, function, rows), predictor.messages.copy()
        finally:
            predictor.messages.clear()
            idle.append(predictor)


def warn_all(warnings: list[str]) -> None:
    for message in warnings:
        warn(message)


def text_array(texts: Sequence[bytes]) -> Any:
    """An array of rowfit_text, which keeps the texts alive. For a few, this is faster than `Texts`."""
    fields: list[Any] = [0] * (2 * len(texts))
    fields[::2], fields[1::2] = texts, map(len, texts)
    array = (ctypes.c_char_p * len(fields))()
    array[:] = fields
    return array
