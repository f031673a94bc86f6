"""The structs of the C API that no option table describes."""

import ctypes
import math
from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np

TEXT = np.dtype([("data", np.uintp), ("size", np.uintp)], align=True)
RATING = np.dtype([("user", TEXT), ("item", TEXT), ("value", np.float32)], align=True)


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


class Text(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))

    def __str__(self) -> str:
        return decode(ctypes.string_at(self.data, self.size)) if self.size else ""


class GivenText(Structure):
    """The same, made from bytes, which it keeps alive."""

    _fields_ = (("data", c_char_p), ("size", c_size_t))


class Error(Structure):
    _fields_ = (("status", c_int), ("line", c_uint64), ("message", c_char * 512))


class Option(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("letter", c_char),
        ("type", c_int),
        ("offset", c_size_t),
        ("min", c_double),
        ("max", c_double),
        ("choices", POINTER(c_char_p)),
        ("value_name", c_char_p),
        ("automatic", c_char_p),
        ("help", c_char_p),
    )


class OptionTable(Structure):
    _fields_ = (("options", POINTER(Option)), ("defaults", c_void_p), ("size", c_size_t))


class Frame(Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_uint64) for name in ("rows", "width")),
        ("columns", c_void_p),
        ("has_names", c_int64),
    )


class Metric(Structure):
    _fields_ = (("name", c_char_p), ("value", c_double))


class Progress(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("step", "steps", "resumed_from")),
        *((name, c_double) for name in ("seconds", "elapsed")),
        ("metrics", POINTER(Metric)),
        ("metric_count", c_size_t),
    )


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int),
        ("dimensions", c_int),
        ("shape", c_uint64 * 2),
        ("data", c_void_p),
        ("row_bytes", c_size_t),
        ("offsets", POINTER(c_uint64)),
        ("row_names", c_char_p),
        ("value_type", c_int),
    )


class Ids(Structure):
    _fields_ = tuple((name, c_void_p) for name in ("integers", "strings", "lengths"))


class Vector(Structure):
    _fields_ = (("indices", c_void_p), ("values", c_void_p), ("count", c_size_t))


class GivenVector(Structure):
    """The same, made from bytes, which it keeps alive. To copy a row is quicker than to ask NumPy for its address."""

    _fields_ = (("indices", c_char_p), ("values", c_char_p), ("count", c_size_t))


class Block(Structure):
    _fields_ = tuple((name, c_uint64) for name in ("row", "column", "rows", "columns"))


class Csr(Structure):
    _fields_ = (
        *((name, c_size_t) for name in ("size", "rows", "columns", "cells", "index_bytes")),
        *((name, c_void_p) for name in ("starts", "indices", "values")),
    )


class Results(Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("rows", "width")),
        ("starts", POINTER(c_uint64)),
        *((name, c_char_p) for name in ("name", "row_name")),
    )


class Figure(Structure):
    _fields_ = (("name", c_char_p), ("value", c_double), ("is_count", c_int64))


class ResultColumn(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("name", "list_name")),
        *((name, c_int) for name in ("type", "is_detail")),
        ("values", POINTER(c_char)),
    )


class ListRequest(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("user", GivenText),
        *((name, c_void_p) for name in ("seen", "items", "values")),
        ("count", c_uint64),
        ("candidates", c_void_p),
    )


class LabelScore(Structure):
    _fields_ = (
        ("name", Text),
        *((name, c_uint64) for name in ("support", "predicted", "correct")),
        *((name, c_double) for name in ("precision", "recall", "f1")),
    )


class Evaluation(Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("count", "unknown")),
        *((name, c_double) for name in ("accuracy", "macro_f1")),
        ("is_of_spans", c_int64),
        ("labels", c_uint64),
        *((name, c_double) for name in ("precision", "recall", "f1", "log_loss", "calibration_error")),
        ("confusions", c_uint64),
    )


class Confusion(Structure):
    _fields_ = (("label", Text), ("predicted", Text), ("count", c_uint64))


class Sized(Structure):
    """A struct of results, whose first field tells the library how long it is."""

    def __init__(self) -> None:
        super().__init__(ctypes.sizeof(self))

    def as_dict(self) -> dict[str, float]:
        return {field[0]: getattr(self, field[0]) for field in self._fields_[1:]}


class MfMetrics(Sized):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_double) for name in ("rmse", "mae")),
        *((name, c_uint64) for name in ("ratings", "unknown_users", "unknown_items")),
    )


class MfRankingMetrics(Sized):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_double) for name in ("ndcg", "recall", "popular_ndcg", "popular_recall")),
        *((name, c_uint64) for name in ("users", "new_users")),
        *((name, c_double) for name in ("recent_ndcg", "recent_recall", "coverage")),
        ("repeats", c_uint64),
    )

    def as_dict(self) -> dict[str, float]:
        """Without times, nothing is recent."""
        is_dated = not math.isnan(self.recent_ndcg)
        return {name: value for name, value in super().as_dict().items() if is_dated or "recent" not in name}


class KmeansMetrics(Sized):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_double) for name in ("objective", "nmi")),
        *((name, c_uint64) for name in ("rows", "labelled_rows")),
    )


class KmeansTrial(ctypes.Structure):
    _fields_ = (("clusters", c_int64), ("objective", c_double), ("silhouette", c_double))


class RfnMetrics(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("rows", c_uint64),
        *((name, c_double) for name in ("sparseness", "reconstruction_error", "rmse", "covariance_error")),
    )


# Where each struct of options has the fields that its table does not list: pointers, and what only programs set.
UNLISTED = {
    "context": {"on_message": 24},
    "feature": {"stop_word_list": 48},
    "input": {
        "model": 168,
        "training": 176,
        "goes_on": 184,
        "format_version": 192,
        "keeps_half": 248,
        "keeps_descriptions": 256,
        "may_spill": 264,
    },
    "kmeans": {"centroids": 72, "texts": 96, "row_clusters": 104, "row_scores": 112, "device": 120},
    "mf_recommend": {"items": 32},
    "perceptron": {"from_model": 64, "labels": 72},
    "rfn": {"init_matrix": 200, "init_psi_matrix": 208},
    "template": {"templates": 24},
    "train": {"on_progress": 32},
}

MessageCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Progress))
RatingCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)
COLUMN = np.dtype(
    [
        ("name", TEXT),
        ("type", np.intc),
        ("values", np.uintp),
        ("count", np.uint64),
        ("step", np.int64),
        ("starts", np.uintp),
    ],
    align=True,
)
