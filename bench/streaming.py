"""Training on rows from disk against the same in memory, from the file in the page cache to the saved model."""

from collections.abc import Iterator
from functools import partial

from comparison import Bench, Comparison, Trial
from kmeans import FASHION

TRAININGS = {
    "Fashion-MNIST, k = 8": (FASHION, "kmeans"),
    "Fashion-MNIST, k = 100": (FASHION, "kmeans", "-k", 100),
    "Fashion-MNIST, k = 1,000": (FASHION, "kmeans", "-k", 1000),
    "Fashion-MNIST, RFN": (FASHION, "rfn"),
    "Fashion-MNIST, RFN on full batches": (FASHION, "rfn", "--batch", 0, "--epochs", 10),
    "GCIDE as LIBSVM, k = 8": ("gcide.svm", "kmeans"),
}


def comparisons(bench: Bench) -> Iterator[Comparison]:
    def train(data: object, *words: object) -> Trial:
        done, _ = bench.train(*words, bench.corpus(str(data)))
        return Trial(done.seconds, done.peak_megabytes)

    for work, words in TRAININGS.items():
        sides = partial(train, *words, "--max-memory", "60M"), partial(train, *words)
        yield Comparison(work, "In memory", *sides, turns=3)
