"""Word vectors from a file, and documents as shared embeddings of them."""

import ctypes
from typing import Any

import numpy as np

from rowfit._call import Handle, Limits, call
from rowfit._embedding import EmbeddingMatrix
from rowfit._library import c
from rowfit._matrix import DOCUMENTS, Floats, Matrix, as_matrix
from rowfit._options import Options, c_string
from rowfit._texts import PathLike


def _read(path: PathLike, documents: Matrix | None, limits: Limits | None) -> Handle:
    vectors = Handle("vectors")
    call(c.vectors_read, c_string(path), documents, vectors.out, limits=limits)
    return vectors


def read_vectors(
    path: PathLike, *, n_jobs: int | None = None, max_memory: int | str | None = None
) -> tuple[list[str], Floats]:
    """Reads a word2vec, GloVe or `.vec` file. Returns its words, and an array with a row for each word."""
    vectors = _read(path, None, Limits(n_jobs, max_memory))
    table = np.empty((c.vectors_count(vectors), c.vectors_dim(vectors)), np.float32)
    ctypes.memmove(table.ctypes.data, c.vectors_table(vectors), table.nbytes)
    return [str(c.vectors_word(vectors, word)) for word in range(len(table))], table


def embed(
    vectors: PathLike,
    documents: Any,
    slots: int | None = None,
    *,
    n_jobs: int | None = None,
    max_memory: int | str | None = None,
    **options: Any,
) -> EmbeddingMatrix:
    """Turns each document into a row of word vectors, like `rowfit embed`.

    `vectors` is a file that `read_vectors` can read, and `documents` is a list of strings, a path or a `Matrix`. A row
    holds `slots` words: a longer document is truncated, and a shorter one is padded. `options` are the command's other
    flags, such as `pool="mean"`.
    """
    limits = Limits(n_jobs, max_memory)
    texts, made = as_matrix(documents, limits, DOCUMENTS), Handle("matrix")
    chosen = Options("embed", slots=slots, **options)
    call(c.embed, _read(vectors, texts, limits), texts, chosen, made.out, None, limits=limits)
    return EmbeddingMatrix(made)
