"""A trained model of any kind, as the library holds it."""

import ctypes
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rowfit._call import Handle, call
from rowfit._errors import check
from rowfit._library import c
from rowfit._options import c_string
from rowfit._predictor import Predictors
from rowfit._structs import Tensor, decode
from rowfit._texts import PathLike, as_integers, parse_ids

DTYPES = (np.uint8, np.uint32, np.uint64, np.float32)
UNTYPED, TEXT, BOOL, FLOAT = range(4)
T = TypeVar("T")


def bytes_of(save: Callable[[Path], object]) -> bytes:
    """The bytes of the file that `save` writes, for pickling."""
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, "file"))
        return Path(folder, "file").read_bytes()


def from_bytes(load: Callable[[Path], T], content: bytes) -> T:
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        return load(Path(file.name))


def typed(texts: list[str], value_type: int) -> NDArray[Any]:
    """The ids or labels that the texts stand for. Texts that are not all of that type are taken as from a file."""
    if value_type == BOOL and set(texts) <= {"False", "True"}:
        return np.array([text == "True" for text in texts])
    values = np.array(texts, dtype=object) if value_type == TEXT else parse_ids(texts)
    return values.astype(float) if value_type == FLOAT and values.dtype != object else values


class Model(Handle):
    def __init__(self) -> None:
        super().__init__("model")
        self.predictors = Predictors()
        self._derived: dict[str, object] = {}

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        model = cls()
        call(c.model_load, c_string(path), model.out)
        return model

    def save(self, path: PathLike) -> None:
        check(c.model_save, self, c_string(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (Model.load, bytes_of(self.save))

    @property
    def kind(self) -> str:
        return decode(c.model_kind(self))

    def remember(self, key: str, make: Callable[[], T]) -> T:
        """Caches a value that depends on the model alone. Unlike functools.cached_property, this takes no lock."""
        if key not in self._derived:
            self._derived[key] = make()
        return cast("T", self._derived[key])

    def has(self, name: str) -> bool:
        return bool(c.model_tensor(self, name.encode()))

    def _tensor(self, name: str) -> Tensor:
        if not self.has(name):
            raise AttributeError(f"this model has no {name}")
        return Tensor.from_address(c.model_tensor(self, name.encode()))

    def array(self, name: str) -> NDArray[Any]:
        """A read-only view, which keeps the model alive."""
        tensor = self._tensor(name)
        dtype, shape = np.dtype(DTYPES[tensor.dtype]), tuple(tensor.shape[: tensor.dimensions])
        memory = (ctypes.c_char * (shape[0] * tensor.row_bytes)).from_address(tensor.data or 0)
        vars(memory)["model"] = self
        strides = (tensor.row_bytes, dtype.itemsize)[: tensor.dimensions]
        return np.ndarray(shape, dtype, memoryview(memory).toreadonly(), strides=strides)

    def strings(self, name: str, most: int | None = None) -> list[str]:
        tensor = self._tensor(name)
        offsets = tensor.offsets[: min(tensor.shape[0], most or tensor.shape[0]) + 1]
        text = ctypes.string_at(tensor.data, offsets[-1]) if offsets[-1] else b""
        return [decode(text[begin:end]) for begin, end in itertools.pairwise(offsets)]

    def value_type(self, name: str) -> int:
        return int(self._tensor(name).value_type)

    def values(self, name: str) -> NDArray[Any]:
        """Ids or labels, in the type that they were given in."""
        return typed(self.strings(name), self.value_type(name))

    def keep_type(self, name: str, dtype: np.dtype[Any]) -> None:
        """Only a type that the texts do not show is stored, so that a frame and its file give the same model."""
        value_type = {"b": BOOL, "f": FLOAT, "i": UNTYPED, "u": UNTYPED}.get(dtype.kind, TEXT)
        # The first text usually settles it, and decoding all would be a twentieth of a training.
        if value_type != TEXT or all(as_integers(self.strings(name, most)) is not None for most in (1, None)):
            check(c.model_set_value_type, self, name.encode(), value_type)
