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
    for clusters, target in ((1000, 1.3), (4096, 1.1)):
        works = (
            ("defaults", (), "faiss, defaults", ("faiss", "--iterations", 25), 2),
            ("ten iterations", TEN, "faiss", ("faiss",), 2.5),
            ("ten iterations", TEN, "SuperKMeans", ("superkmeans",), target),
            ("ten iterations", TEN, "SuperKMeans, `sq8`", ("superkmeans", "--quantizer", "sq8"), None),
            ("`--method tree`", ("--method", "tree"), "SuperKMeans, hierarchical", ("hierarchical",), 1),
            ("`--method tree`", ("--method", "tree"), "The same, `sq8`", ("hierarchical", "--quantizer", "sq8"), None),
        )
        for work, flags, peer, words, goal in works:
            yield Comparison(
                f"k = {clusters:,}, {work}",
                peer,
                partial(ours, bench, clusters, *flags),
                partial(theirs, bench, clusters, *words),
                measure="Objective",
                target=goal,
                lacks=lacking("onnxruntime", "faiss" if words[0] == "faiss" else "superkmeans"),
                turns=1.7 if words[0] == "hierarchical" else 0.4,
                label="k-means, embeddings, k = 1,000: faiss" if (work, clusters) == ("defaults", 1000) else "",
            )
