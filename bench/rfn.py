"""Rectified factor networks beside librfn, and beside the rate of the BLAS."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from comparison import Bench, Comparison, Trial, in_python, tune

IMAGES, IMAGE_ROWS, PIXELS, SPARSE_ROWS = "fashion.test.npy", 10_000, 784, 5000

peer = partial(in_python, "rfn_peers.py")


@dataclass(frozen=True)
class Updates:
    is_sparse: bool
    units: int
    batch: int
    count: int
    dropout: float = 0

    def __str__(self) -> str:
        data = ("Sparse" if self.is_sparse else "Images") + (f", dropout {self.dropout}" if self.dropout else "")
        return f"{data}, {self.units} units, {f'batch {self.batch}' if self.batch else 'all rows'}"

    def words(self, bench: Bench) -> tuple[object, ...]:
        """Where an epoch would have more updates than are wanted, the file has only the first rows."""
        rows = SPARSE_ROWS if self.is_sparse else IMAGE_ROWS
        rows = min(self.count * self.batch or rows, rows)
        path = bench.work / f"rows{rows}.{'npz' if self.is_sparse else 'npy'}"
        if not path.exists():
            peer("cut", bench.corpus(IMAGES), "--rows", rows, "--to", path)
        epochs = self.count * self.batch // rows or self.count
        return path, "--units", self.units, "--batch", self.batch, "--epochs", epochs, "--dropout", self.dropout

    def ours(self, bench: Bench, *more: object) -> Trial:
        done, report = bench.train("rfn", *self.words(bench), "--learning-rate", 0.1, *more)
        return Trial(sum(step["seconds"] for step in report["history"]) / self.count, done.peak_megabytes)

    def theirs(self, bench: Bench) -> Trial:
        trial = peer("train", *self.words(bench), "--librfn", bench.librfn)
        return Trial(trial.seconds / self.count, trial.peak_megabytes)

    def flops(self, rows: int = IMAGE_ROWS) -> float:
        """Of the matrix products in an update on so many images, with a symmetric one counted at half."""
        k, m = self.units, PIXELS
        return (4 * m + k) * rows * k + (3 * m**2 * k + m**3 + 5 * m * k**2 if k > m else 6 * m * k**2)


NARROW, WIDE = Updates(False, 128, 0, 10), Updates(False, 1024, 0, 3)
UPDATES = [
    Updates(False, 128, 100, 300),
    NARROW,
    Updates(False, 128, 0, 10, dropout=0.5),
    Updates(False, 1024, 100, 20),
    WIDE,
    Updates(True, 128, 100, 50),
    Updates(True, 128, 0, 10),
    Updates(True, 1024, 100, 3),
    Updates(True, 1024, 0, 2),
]


def our_training(bench: Bench) -> Trial:
    done, report = bench.train("rfn", bench.corpus(IMAGES))
    rmse = bench.ask("eval", bench.model, bench.corpus(IMAGES))["rmse"]
    return Trial(report["train_seconds"], done.peak_megabytes, rmse)


def their_training(bench: Bench, flags: str) -> Trial:
    return peer("train", bench.corpus(IMAGES), "--units", 128, "--judge", "--librfn", bench.librfn, *flags.split())


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for work in WIDE, NARROW:
        sgemm = partial(peer, "sgemm", Path(), "--flops", work.flops())
        yield Comparison(f"An update: {work}", "`sgemm`, as many operations", partial(work.ours, bench), sgemm)
    compare = partial(Comparison, lacks=[] if bench.librfn else ["--librfn"])
    for work in UPDATES:
        label = "RFN, an update of 1,024 units on all images: librfn" if work == WIDE else ""
        yield compare(
            f"An update: {work}", "librfn", partial(work.ours, bench), partial(work.theirs, bench), label=label
        )

    ours, theirs = partial(our_training, bench), partial(their_training, bench)
    series = [
        [f"--epochs {epochs} --batch {batch} --step {step}" for epochs in (1, 2, 3, 4, 5, 7, 10)]
        for batch in (500, 250, 1000)
        for step in (0.5, 0.25, 0.75)
    ]
    flags = tune(series, theirs, ours().quality or 0) if bench.librfn else ""
    label = "RFN, training to an equal error: librfn"
    yield compare(
        "Training on images, defaults", f"librfn `{flags}`", ours, partial(theirs, flags), "RMSE", label=label
    )
