"""Training on counts, and lists for all users, beside the implicit package."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial, in_python, lacking, later_step, tune
from measure import run

peer = partial(in_python, "recommender_peers.py")


LASTFM = "ratings/lastfm-2k/train.dat", "ratings/lastfm-2k/test.dat"
GOWALLA = "events/gowalla/train.csv", "events/gowalla/test.csv"
EQUAL_NDCG = 0.99  # Seeds move it by about so much.


def files_of(bench: Bench, log: tuple[str, str]) -> list[Path]:
    return [bench.plain_copy(bench.data / name) for name in log]


def our_training(bench: Bench, log: tuple[str, str], *kind: str) -> Trial:
    train, test = files_of(bench, log)
    return bench.whole_run((*kind, train), (test, "--seen", train), "ndcg")


def their_training(bench: Bench, log: tuple[str, str], setting: str = "") -> Trial:
    return peer("quality", *files_of(bench, log), THREADS, *setting.split())


def comparisons(bench: Bench) -> Iterator[Comparison]:
    compare = partial(Comparison, lacks=lacking("implicit"))

    def our_epoch() -> Trial:
        done, report = bench.train("mf", bench.ratings(), "--implicit", "-k", 64, "--epochs", 4)
        return Trial(later_step(report), done.peak_megabytes)

    def theirs(task: str) -> Trial:
        options = bench.ask("inspect", bench.model)["options"]
        return peer(task, bench.ratings(), THREADS, options["alpha"], options["l2"])

    def our_lists() -> Trial:
        done = run(bench.rowfit, "recommend", bench.model, bench.ratings(), "-j", THREADS, "-o", os.devnull)
        return Trial(done.seconds, done.peak_megabytes)

    yield compare(
        "Generated counts, an epoch of 64 factors", "implicit", our_epoch, partial(theirs, "epoch"), turns=0.7
    )
    yield compare(
        "Top 10 for all 70,000 users with that model, from its file",
        "implicit, in memory",
        our_lists,
        partial(theirs, "lists"),
        turns=0.5,
    )
    lacks = lacking("implicit", *(bench.data / name for name in LASTFM))
    ours, fit = partial(our_training, bench, LASTFM, "mf", "--implicit"), partial(their_training, bench, LASTFM)
    series = [
        [f"{factors} {alpha} {alpha * ratio} {epochs}" for epochs in (3, 4, 5, 6, 8, 10, 15)]
        for factors in (128, 64)
        for alpha in (2, 4)
        for ratio in (28, 20)
    ]
    setting = "" if lacks else tune(series, fit, EQUAL_NDCG * (ours().quality or 0), is_error=False)
    name = "implicit's `fit`: " + ", ".join(
        map(" ".join, zip(("factors", "alpha", "l2", "epochs"), setting.split(), strict=False))
    )
    label = "Implicit ALS, Last.fm, equal NDCG: implicit"
    yield compare(
        "Last.fm, file to model, defaults", name, ours, partial(fit, setting), "NDCG", lacks=lacks, label=label
    )
