"""Matrix factorization beside LIBMF, on 10 million synthetic ratings."""

import itertools
import statistics
from collections.abc import Iterator
from functools import partial

from comparison import THREADS, Bench, Comparison, Trial, lacking, later_step
from measure import Run, run

LIBMF_BEST = "-k 32 -t 15 -l2 0.03"  # Its test RMSE, about 0.725, is the quality to reach.
# The least work that reaches it on a holdout, and LIBMF's fastest number of bins, as mf_flags.py finds them.
OUR_QUICKEST = "-k 16 --epochs 4 --l2 0.003 --learning-rate 0.1"
LIBMF_QUICKEST = "-k 32 -l2 0.03 -r 0.1 -t 14"
BINS = 8
TIMED_EPOCHS = 8


def libmf(bench: Bench, suffix: str, flags: str, *more: object) -> Run:
    model = bench.work / "model.libmf"
    model.unlink(missing_ok=True)
    return run("mf-train", "-s", THREADS, *flags.split(), *more, bench.ratings(suffix), model)


def our_epoch(bench: Bench, factors: int) -> Trial:
    done, report = bench.train("mf", bench.ratings(), "-k", factors, "--epochs", TIMED_EPOCHS, "--l2", 0.015)
    rmse = bench.ask("eval", bench.model, bench.ratings("test"))["rmse"]
    return Trial(later_step(report), done.peak_megabytes, rmse)


def their_rmse(bench: Bench) -> float:
    done = run("mf-predict", bench.ratings("test"), bench.work / "model.libmf", "/dev/null")
    return float(done.lines[0][1].split()[-1])


def their_epoch(bench: Bench, factors: int, bins: int = BINS) -> Trial:
    """The time between its lines. Its first epoch trains only 8 factors, and is left out."""
    done = libmf(bench, "train", f"-k {factors} -t {TIMED_EPOCHS} -l2 0.03 -n {bins}")
    gaps = (after - before for (before, _), (after, _) in itertools.pairwise(done.lines[1:]))
    return Trial(statistics.median(gaps), done.peak_megabytes, their_rmse(bench))


def our_run(bench: Bench, flags: str, is_shuffled: bool = False) -> Trial:
    train, test = map(bench.ratings, ("shuffled.csv", "test.csv") if is_shuffled else ("train", "test"))
    return bench.whole_run(("mf", train, *flags.split()), (test,), "rmse")


def their_run(bench: Bench, flags: str, suffix: str = "train") -> Trial:
    done = libmf(bench, suffix, flags, "--quiet")
    return Trial(done.seconds, done.peak_megabytes, their_rmse(bench))


def comparisons(bench: Bench) -> Iterator[Comparison]:
    compare = partial(Comparison, measure="RMSE", lacks=lacking("mf-train", "mf-predict"))
    ours, theirs, quickest = partial(our_run, bench), partial(their_run, bench), f"{LIBMF_QUICKEST} -n {BINS}"
    best = partial(theirs, f"{LIBMF_BEST} -n {BINS}")
    yield compare(
        f"File to model, `{OUR_QUICKEST}`",
        f"LIBMF `{LIBMF_BEST}`",
        partial(ours, OUR_QUICKEST),
        best,
        target=15,
        label="Ratings, file to model at equal error: LIBMF",
    )
    yield compare("The same", f"LIBMF `{LIBMF_QUICKEST}`", partial(ours, OUR_QUICKEST), partial(theirs, quickest))
    yield compare(
        "The same, shuffled, with text ids for rowfit",
        f"LIBMF `{LIBMF_QUICKEST}`",
        partial(ours, OUR_QUICKEST, is_shuffled=True),
        partial(theirs, quickest, "shuffled"),
    )
    yield compare("File to model, defaults", "LIBMF, defaults", partial(ours, ""), partial(theirs, ""), target=10)
    yield compare(
        "File to model, `--tune`", f"One run of LIBMF `{LIBMF_BEST}`", partial(ours, "--tune"), best, turns=0.5
    )
    for factors, target in (32, 5), (100, 3):
        sides = partial(our_epoch, bench, factors), partial(their_epoch, bench, factors)
        label = f"Ratings, an epoch of {factors} factors: LIBMF"
        yield compare(f"An epoch, {factors} factors", "LIBMF", *sides, target=target, label=label)
