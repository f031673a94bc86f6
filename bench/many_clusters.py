"""k-means with thousands of clusters of sentence embeddings, beside faiss and SuperKMeans."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from comparison import HERE, Bench, Comparison, Trial, in_python, lacking
from measure import run

TEN = ("--init", "random", "--max-iter", 10, "--tolerance", 0)


def vectors(bench: Bench) -> Path:
    path = bench.work / "minilm.npy"
    if not path.exists():
        run(sys.executable, HERE / "make_sentence_vectors.py", bench.corpus("wordnet.train.txt"), path)
    return path


def ours(bench: Bench, clusters: int, *flags: object) -> Trial:
    """Unlike the peers' times, this has the reading, a last assignment of all rows, and the saving."""
    return bench.whole_run(
        ("kmeans", vectors(bench), "-k", clusters, "--metric", "euclidean", *flags), (vectors(bench),), "objective"
    )


def theirs(bench: Bench, clusters: int, task: str, *flags: object) -> Trial:
    return in_python("kmeans_peers.py", task, vectors(bench), "--clusters", clusters, *flags)


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for clusters in 1000, 4096:
        works = (
            ("ten iterations", TEN, "faiss", "faiss"),
            ("ten iterations", TEN, "SuperKMeans", "superkmeans"),
            ("`--method tree`", ("--method", "tree"), "SuperKMeans, hierarchical", "hierarchical"),
        )
        for work, flags, peer, task in works:
            yield Comparison(
                f"k = {clusters:,}, {work}",
                peer,
                partial(ours, bench, clusters, *flags),
                partial(theirs, bench, clusters, task),
                measure="Objective",
                lacks=lacking("onnxruntime", "faiss" if task == "faiss" else "superkmeans"),
                turns=1.7 if task == "hierarchical" else 0.4,
                label=f"k-means, embeddings, k = 1,000: {peer}" if flags == TEN and clusters == 1000 else "",
            )
