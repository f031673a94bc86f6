"""The matrix of shared embeddings beside NumPy's dense one, and reading word vectors beside gensim."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial, in_python, lacking
from measure import report_of, run

helper = partial(in_python, "embedding_peers.py")


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for work, operation in ("X W", "multiply"), ("X' G", "multiply_transposed"), ("Row sums", "row_sums"):
        sides = (
            partial(helper, side, bench.rowfit.with_name("librowfit.so"), "--operation", operation)
            for side in ("shared", "dense")
        )
        yield Comparison(work, "NumPy", next(sides), next(sides), "Mean size")

    def vectors() -> Path:
        if not (path := bench.work / "random.vec").exists():
            helper("write_vectors", path)
        return path

    def read() -> Trial:
        done = run(bench.rowfit, "inspect", vectors(), "-j", THREADS, "--json")
        return Trial(done.seconds, done.peak_megabytes, report_of(done)["sum"])

    work = "Reading 100,000 vectors of 100 as text"
    yield Comparison(work, "gensim", read, lambda: helper("load_vectors", vectors()), "Sum", lacking("gensim"), 0.5)
