"""Matrix factorization beside LIBMF, on real ratings and on 10 million generated ones."""

import itertools
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial, lacking, later_step, tune
from measure import Run, run, run_into

LIBMF_BEST = "-k 32 -t 15 -l2 0.03"  # Its test RMSE, about 0.725, is the quality to reach.
# The least work that reaches it on a holdout, and its fastest number of bins, as mf_flags.py finds them.
LIBMF_QUICKEST = "-k 32 -l2 0.03 -r 0.1 -t 14"
BINS = 8
TIMED_EPOCHS = 8
REAL = {"MovieLens": "ratings/ml-latest-small/{}.csv", "Jester": "ratings/jester/{}.csv.xz"}


def libmf(bench: Bench, data: Path, flags: str, *more: object) -> Run:
    model = bench.work / "model.libmf"
    model.unlink(missing_ok=True)
    return run("mf-train", "-s", THREADS, *flags.split(), *more, data, model)


def our_epoch(bench: Bench, factors: int) -> Trial:
    done, report = bench.train("mf", bench.ratings(), "-k", factors, "--epochs", TIMED_EPOCHS, "--l2", 0.015)
    rmse = bench.ask("eval", bench.model, bench.ratings("test"))["rmse"]
    return Trial(later_step(report), done.peak_megabytes, rmse)


def their_rmse(bench: Bench, test: Path) -> float:
    done = run("mf-predict", test, bench.work / "model.libmf", "/dev/null")
    return float(done.lines[0][1].split()[-1])


def their_epoch(bench: Bench, factors: int, bins: int = BINS) -> Trial:
    """The time between its lines. Its first epoch trains only 8 factors, and is left out."""
    done = libmf(bench, bench.ratings(), f"-k {factors} -t {TIMED_EPOCHS} -l2 0.03 -n {bins}")
    gaps = (after - before for (before, _), (after, _) in itertools.pairwise(done.lines[1:]))
    return Trial(statistics.median(gaps), done.peak_megabytes, their_rmse(bench, bench.ratings("test")))


def real_files(bench: Bench, title: str) -> tuple[Path, Path]:
    """In LIBMF's layout, which both programs then read: two ids from 0 and a rating, between spaces."""
    train, test = bench.work / f"{title}.train", bench.work / f"{title}.test"
    users, items = dict[str, int](), dict[str, int]()
    for path in () if test.exists() else (train, test):
        # In another process, since every program's peak memory starts at that of this script.
        run_into(plain := bench.work / "plain.csv", "xz", "-dcf", bench.data / REAL[title].format(path.suffix[1:]))
        with plain.open() as lines, path.open("w") as out:
            for user, item, rating, *_ in (line.rstrip().split(",") for line in itertools.islice(lines, 1, None)):
                print(users.setdefault(user, len(users)), items.setdefault(item, len(items)), rating, file=out)
    return train, test


def our_run(bench: Bench, train: Path, test: Path, *flags: str) -> Trial:
    return bench.whole_run(("mf", train, *flags), (test,), "rmse")


def their_run(bench: Bench, train: Path, test: Path, flags: str) -> Trial:
    done = libmf(bench, train, flags, "--quiet")
    return Trial(done.seconds, done.peak_megabytes, their_rmse(bench, test))


def on_real_ratings(bench: Bench, title: str, is_tuned: bool) -> Comparison:
    lacks, flags = lacking("mf-train", "mf-predict", bench.data / REAL[title].format("train")), ""

    def ours() -> Trial:
        return our_run(bench, *real_files(bench, title))

    def theirs(flags: str) -> Trial:
        return their_run(bench, *real_files(bench, title), flags)

    if is_tuned and not lacks:
        series = [
            [f"-k {factors} -l2 {l2} -t {epochs} -n {BINS}" for epochs in (5, 10, 20, 40)]
            for factors in (8, 32)
            for l2 in (0.05, 0.1, 0.2, 0.5, 1)
        ]
        flags = tune(series, theirs, ours().quality or 0)
    label = f"Ratings, {title}: LIBMF" if is_tuned else ""
    peer = f"LIBMF `{flags}`" if flags else "LIBMF"
    return Comparison(f"Ratings, {title}", peer, ours, partial(theirs, flags), "RMSE", lacks, label=label)


def comparisons(bench: Bench) -> Iterator[Comparison]:
    yield from (on_real_ratings(bench, title, is_tuned=True) for title in REAL)
    compare = partial(Comparison, measure="RMSE", lacks=lacking("mf-train", "mf-predict"))
    train, test, peer = bench.ratings(), bench.ratings("test"), f"LIBMF `{LIBMF_QUICKEST}`"
    ours, flags = partial(our_run, bench, train, test), f"{LIBMF_QUICKEST} -n {BINS}"
    theirs = partial(their_run, bench, train, test, flags)
    yield compare("10 million generated ratings, defaults", peer, ours, theirs)
    yield compare(
        "The same shuffled, with text ids for rowfit",
        peer,
        partial(our_run, bench, bench.ratings("shuffled.csv"), bench.ratings("test.csv")),
        partial(their_run, bench, bench.ratings("shuffled"), test, flags),
    )
    yield compare("In order, `--tune`", f"One run of {peer}", partial(ours, "--tune"), theirs, turns=0.5)
    for factors in 32, 100:
        sides = partial(our_epoch, bench, factors), partial(their_epoch, bench, factors)
        yield compare(f"An epoch, {factors} factors", "LIBMF", *sides)
