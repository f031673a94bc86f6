"""One piece of work for the implicit package, in a process of its own. Prints its seconds as JSON.

usage: recommender_peers.py epoch|lists TRAIN THREADS ALPHA L2
       recommender_peers.py quality TRAIN TEST THREADS [FACTORS ALPHA L2 EPOCHS]
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As implicit advises: it has threads of its own.

import numpy as np
import pandas as pd
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

FACTORS, TOP, TIMED_EPOCHS = 64, 10, 4
SEPARATORS = {".train": " ", ".dat": "\t", ".csv": ","}


def read(*paths: str) -> list[Any]:
    """Matrices of one shape, from rows of user, item and perhaps a count. The ids are small integers."""
    tables = [
        pd.read_csv(path, sep=SEPARATORS[Path(path).suffix], header=None if path.endswith(".train") else 0)
        for path in paths
    ]
    tables = [table.assign(one=1).to_numpy(np.float32) for table in tables]
    shape = tuple(int(max(table[:, side].max() for table in tables)) + 1 for side in (0, 1))
    return [scipy.sparse.csr_matrix((table[:, 2], tuple(table[:, :2].T.astype(np.int32))), shape) for table in tables]


def fit(counts: Any, threads: int, factors: int, alpha: float, l2: float, epochs: int, **more: Any) -> Any:
    """With rowfit's weights, which suit the counts much better than the package's own linear ones."""
    weights = counts.copy()
    weights.data = 1 + alpha * np.log1p(weights.data)
    model = AlternatingLeastSquares(factors, l2, iterations=epochs, num_threads=threads, random_state=0)
    model.fit(weights, show_progress=False, **more)
    return model


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def epoch(train: str, threads: str, alpha: str, l2: str) -> dict[str, Any]:
    (counts,) = read(train)
    epochs: list[float] = []
    fit(
        counts, int(threads), FACTORS, float(alpha), float(l2), TIMED_EPOCHS, callback=lambda _, s, __: epochs.append(s)
    )
    return {"seconds": statistics.median(epochs[1:])}


def lists(train: str, threads: str, alpha: str, l2: str) -> dict[str, Any]:
    """The fastest of three ways."""
    (counts,) = read(train)
    model = fit(counts, int(threads), FACTORS, float(alpha), float(l2), 1)
    users = np.arange(counts.shape[0])

    def recommend(batch: int) -> None:
        for first in range(0, len(users), batch):
            model.recommend(users[first : first + batch], counts[first : first + batch], N=TOP)

    def seconds(blas_threads: int, batch: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return timed(lambda: recommend(batch))

    return {"seconds": min(seconds(1, len(users)), seconds(1, 1000), seconds(int(threads), 1000))}


def ndcg(model: Any, train: Any, test: Any) -> float:
    """As docs/mf.md defines it; the package's own weighs users differently."""
    users = np.flatnonzero((train.getnnz(1) > 0) & (test.getnnz(1) > 0))
    listed, _ = model.recommend(users, train[users], N=TOP)
    gains = 1 / np.log2(np.arange(TOP) + 2)
    wanted = (test[user].indices for user in users)
    return statistics.mean(
        float(gains[np.isin(found, items)].sum() / gains[: len(items)].sum())
        for found, items in zip(listed, wanted, strict=True)
    )


def quality(train_path: str, test_path: str, threads: str, *setting: str) -> dict[str, Any]:
    """Without a setting, the package has its defaults and the counts as they are."""
    train, test = read(train_path, test_path)
    began = time.perf_counter()
    if setting:
        factors, alpha, l2, epochs = map(int, setting)
        model = fit(train, int(threads), factors, alpha, l2, epochs)
    else:
        model = AlternatingLeastSquares(num_threads=int(threads), random_state=0)
        model.fit(train, show_progress=False)
    return {"seconds": time.perf_counter() - began, "quality": ndcg(model, train, test)}


if __name__ == "__main__":
    tasks: dict[str, Callable[..., dict[str, Any]]] = {"epoch": epoch, "lists": lists, "quality": quality}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:])))
