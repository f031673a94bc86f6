"""One piece of work for a peer of rowfit's k-means, in a process of its own. Prints its seconds and objective as JSON.

Only the call that does the work is timed: not Python's start, the imports, or loading the matrix.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

FITS = ("defaults", "lloyd", "elkan", "faiss", "loop", "superkmeans", "hierarchical")


def load(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".npz":
        return sparse.load_npz(path)
    rows = load_svmlight_file(path, dtype=np.float32, zero_based=False)[0]
    return sparse.csr_matrix((rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape)


def write_start(rows: Any, clusters: int, path: Path) -> None:
    """Random rows that are not all zeros."""
    filled = np.flatnonzero(np.asarray(abs(rows).sum(axis=1)).ravel())
    start = rows[np.random.RandomState(0).choice(filled, clusters, replace=False)]
    if sparse.issparse(start):
        sparse.save_npz(path, start)
    else:
        np.save(path, start)


def spherical_loop(rows: Any, start: Any, iterations: int) -> Any:
    count, clusters = rows.shape[0], len(start)
    weights, ones = np.ascontiguousarray(start.T), np.ones(count, np.float32)
    for _ in range(iterations):
        labels = (rows @ weights).argmax(axis=1)
        members = sparse.csr_matrix((ones, labels, np.arange(count + 1)), (count, clusters))
        weights = (rows.T @ members).toarray(order="C")
        weights /= np.maximum(np.sqrt(np.einsum("ij,ij->j", weights, weights)), np.float32(1e-30))
    return weights.T


def faiss_run(rows: Any, start: Any, args: argparse.Namespace) -> Callable[[], Any]:
    import faiss

    faiss.omp_set_num_threads(args.threads)
    clusters = args.clusters if start is None else len(start)
    flags = {"niter": args.iterations, "max_points_per_centroid": len(rows)} if args.iterations else {}
    model = faiss.Kmeans(rows.shape[1], clusters, **flags)
    return lambda: (model.train(rows, init_centroids=start), model.centroids)[1]


def superkmeans_run(rows: Any, args: argparse.Namespace) -> Callable[[], Any]:
    from superkmeans import SuperKMeans

    is_flat = args.task == "superkmeans"
    flat = {
        "iters": args.iterations,
        "sampling_fraction": 1.0,
        "max_points_per_cluster": len(rows),
        "early_termination": False,
    }
    model = SuperKMeans(
        args.clusters, rows.shape[1], not is_flat, "f32", n_threads=args.threads, **(flat if is_flat else {})
    )
    return lambda: model.train(rows)


def find_topics(path: Path, clusters: int) -> tuple[list[str], Any]:
    """The labels of a file in fastText's layout, and the clusters of its texts."""
    lines = [line.partition(" ") for line in path.read_text().splitlines()]
    rows = TfidfVectorizer().fit_transform(text for _, _, text in lines)
    return [label for label, _, _ in lines], KMeans(clusters, random_state=0).fit(rows).labels_


def prepare(args: argparse.Namespace) -> Callable[[], Any]:
    if args.task == "load":
        return lambda: load_svmlight_file(args.data, dtype=np.float32)
    if args.task in ("tfidf", "split"):
        # The text is in memory, and has no labels. "split" neither folds case nor looks for punctuation.
        lines = [line.partition(" ")[2] for line in args.data.read_text().splitlines()]
        words: dict[str, Any] = {"analyzer": str.split} if args.task == "split" else {"token_pattern": r"\w+"}
        vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32, **words)
        return lambda: vectorizer.fit_transform(lines)
    if args.task == "topics":
        return lambda: find_topics(args.data, args.clusters)
    rows = load(args.data)
    if args.task == "start":
        return lambda: write_start(rows, args.clusters, args.start)
    if args.task == "seed":
        return lambda: kmeans_plusplus(rows, args.clusters, random_state=0)
    if args.task == "defaults":
        return lambda: KMeans(args.clusters, random_state=0).fit(rows).cluster_centers_
    if args.task in ("superkmeans", "hierarchical"):
        return superkmeans_run(rows, args)
    start = load(args.start) if args.start else None
    if args.task == "faiss":
        return faiss_run(rows, start, args)
    assert start is not None
    start = start.toarray() if sparse.issparse(start) else start
    if args.task == "loop":
        return lambda: spherical_loop(rows, start, args.iterations)
    model = KMeans(len(start), init=start, n_init=1, max_iter=args.iterations, tol=0, algorithm=args.task, copy_x=False)
    return lambda: model.fit(rows).cluster_centers_


def objective(rows: Any, centroids: Any, is_cosine: bool) -> float:
    """With each row at its nearest centroid. The rows have unit length, or none, where it is a sum of cosines."""
    total, squares = 0.0, (centroids.astype(np.float64) ** 2).sum(axis=1)
    for first in range(0, rows.shape[0], 4096):
        block = rows[first : first + 4096].astype(np.float64)
        products = block @ centroids.T
        lengths = (block.multiply(block) if sparse.issparse(block) else block * block).sum()
        total += products.max(axis=1).sum() if is_cosine else lengths + (squares - 2 * products).min(axis=1).sum()
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*FITS, "start", "seed", "load", "tfidf", "split", "topics"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--start", type=Path)
    parser.add_argument("--clusters", type=int)
    parser.add_argument("--iterations", type=int, default=10, help="0 leaves faiss its defaults")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    work = prepare(args)
    with threadpool_limits(args.threads):
        began = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - began
    del work
    quality = objective(load(args.data), result, args.task == "loop") if args.task in FITS else None
    quality = normalized_mutual_info_score(*result) if args.task == "topics" else quality
    print(json.dumps({"seconds": seconds, "quality": quality}))


if __name__ == "__main__":
    main()
