#!/usr/bin/env python3
"""Run rowfit beside LIBMF on 10 million synthetic ratings, and print the comparison as Markdown.

LIBMF's mf-train and mf-predict must be on PATH, built with AVX and OpenMP. The data and the
chosen flags are kept in the work folder; remove it to choose them again.
"""

import argparse
import itertools
import json
import shutil
import statistics
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from measure import Run, alternate, print_row, run, spread

HERE = Path(__file__).resolve().parent
LIBMF_BEST = "-k 32 -t 15 -l2 0.03"  # Its test RMSE, about 0.725, is the quality to reach.
TIMED_EPOCHS = 8


@dataclass
class Flags:
    """What was chosen on the holdout. The test set has no part in it."""

    holdout_rmse: float
    rowfit: str
    libmf: str
    libmf_bins: int


def cost(factors: int, epochs: int) -> int:
    """Ranks settings by their work. In both tools a rating costs about 32 factors' worth besides its factors."""
    return epochs * (32 + factors)


class Bench:
    def __init__(self, rowfit: Path, work: Path, threads: int, repeats: int) -> None:
        self.rowfit, self.work, self.threads, self.repeats = rowfit, work, threads, repeats
        self.our_model, self.their_model = work / "model.rowfit", work / "model.libmf"

    def data(self, suffix: str) -> Path:
        return self.work / f"10m.{suffix}"

    def make_data(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        if not self.data("done").exists():
            run(sys.executable, HERE / "make_ratings.py", 70_000, 10_000, 10_000_000, self.work / "10m")
            run(sys.executable, HERE / "derive_ratings.py", self.work / "10m")
            self.data("done").touch()

    def ours(self, suffix: str, flags: str, *more: object) -> Run:
        words = (*flags.split(), *more, "-j", self.threads, "-q", "--json", "-o", self.our_model)
        return run(self.rowfit, "train", "mf", self.data(suffix), *words)

    def theirs(self, suffix: str, flags: str, *more: object) -> Run:
        return run("mf-train", "-s", self.threads, *flags.split(), *more, self.data(suffix), self.their_model)

    def our_history(self, suffix: str, flags: str, *more: object) -> Any:
        return json.loads(self.ours(suffix, flags, *more).lines[0][1])["history"]

    def our_epoch(self, factors: int) -> float:
        history = self.our_history("train", f"-k {factors} --epochs {TIMED_EPOCHS}")
        return float(statistics.median(step["seconds"] for step in history[1:]))

    def their_epoch(self, factors: int, bins: int) -> float:
        """The time between its lines. Its first epoch trains only 8 factors, and is left out."""
        times = [when for when, _ in self.theirs("train", f"-k {factors} -t {TIMED_EPOCHS} -n {bins}").lines[1:]]
        return statistics.median(after - before for before, after in itertools.pairwise(times))

    def their_holdout_curve(self, flags: str) -> list[float]:
        lines = self.theirs("fit", flags, "-p", self.data("holdout")).lines[1:]
        return [float(line.split()[2]) for _, line in lines]

    def our_choices(self, target: float) -> Iterator[tuple[int, float, str]]:
        for factors, l2, rate in itertools.product((16, 32), (0.003, 0.01, 0.02), (0.07, 0.1, 0.13)):
            for epochs in range(2, 7):  # The step decays to the last epoch, so each count is its own run.
                flags = f"-k {factors} --epochs {epochs} --l2 {l2} --learning-rate {rate}"
                rmse = self.our_history("fit", flags, "--valid", self.data("holdout"))[-1]["valid_rmse"]
                if rmse <= target:
                    yield cost(factors, epochs), rmse, flags
                    break

    def their_choices(self, target: float, bins: int) -> Iterator[tuple[int, float, str]]:
        yield cost(32, 15), target, LIBMF_BEST
        for factors, l2, rate in itertools.product((16, 32), (0.01, 0.02, 0.03), (0.05, 0.1, 0.2)):
            flags = f"-k {factors} -l2 {l2} -r {rate} -n {bins}"
            for epochs, rmse in enumerate(self.their_holdout_curve(f"{flags} -t 20"), 1):
                if rmse <= target:
                    yield cost(factors, epochs), rmse, f"{flags} -t {epochs}"
                    break

    def choose_flags(self) -> Flags:
        """For each tool, the least work that reaches on the holdout what LIBMF_BEST reaches there."""
        saved = self.work / "flags.json"
        if not saved.exists():
            print("Choosing flags on a holdout; this takes several minutes, once.", file=sys.stderr)
            bins = min((8, 20, 32), key=lambda bins: min(self.their_epoch(32, bins) for _ in range(2)))
            target = self.their_holdout_curve(LIBMF_BEST)[-1]
            ours = min(self.our_choices(target), default=None)
            if ours is None:
                sys.exit(f"no setting of rowfit reached a holdout RMSE of {target}")
            flags = Flags(target, ours[2], min(self.their_choices(target, bins))[2], bins)
            saved.write_text(json.dumps(asdict(flags)))
        return Flags(**json.loads(saved.read_text()))

    def compare_epochs(self, factors: int, bins: int) -> None:
        ours, theirs = alternate(lambda: self.our_epoch(factors), lambda: self.their_epoch(factors, bins), self.repeats)
        print_speed(f"Epoch, {factors} factors, s", ours, theirs, 3)

    def compare_runs(self, title: str, our_flags: str, their_flags: str, shuffled: bool = False) -> None:
        def ours() -> tuple[Run, float]:
            result = self.ours("shuffled.csv" if shuffled else "train", our_flags)
            test = self.data("test.csv" if shuffled else "test")
            return result, json.loads(run(self.rowfit, "eval", self.our_model, test, "--json").lines[0][1])["rmse"]

        def theirs() -> tuple[Run, float]:
            result = self.theirs("shuffled" if shuffled else "train", their_flags, "--quiet")
            printed = run("mf-predict", self.data("test"), self.their_model, "/dev/null").lines[0][1]
            return result, float(printed.split()[-1])

        both = alternate(ours, theirs, self.repeats)
        seconds = [[result.seconds for result, _ in side] for side in both]
        memory = [[result.peak_megabytes for result, _ in side] for side in both]
        rmse = [[error for _, error in side] for side in both]
        print_row(f"**{title}**", *(f"`{flags}`" if flags else "defaults" for flags in (our_flags, their_flags)), "")
        print_speed("File to saved model, s", seconds[0], seconds[1], 2)
        share = statistics.median(memory[0]) / statistics.median(memory[1])
        print_row("Peak memory, MB", spread(memory[0], 0), spread(memory[1], 0), f"{share:.2f}x the memory")
        print_row("Test RMSE", spread(rmse[0], 4), spread(rmse[1], 4), "")


def print_speed(title: str, ours: list[float], theirs: list[float], digits: int) -> None:
    ratio = statistics.median(theirs) / statistics.median(ours)
    print_row(title, spread(ours, digits), spread(theirs, digits), f"{ratio:.1f}x faster")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    for program in ("mf-train", "mf-predict"):
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH; build LIBMF (github.com/cjlin1/libmf) with AVX and OpenMP")

    bench = Bench(args.rowfit, args.work, args.threads, args.repeats)
    bench.make_data()
    flags = bench.choose_flags()
    isa = json.loads(bench.ours("train", "--epochs 1").lines[0][1])["isa"]
    print(f"{args.threads} threads, {isa} kernels; medians (and ranges) of {args.repeats} alternating runs.")
    print(f"Flags were chosen to reach a holdout RMSE of {flags.holdout_rmse}.\n")
    print_row("", "rowfit", "LIBMF", "Ratio")
    print_row(*["---"] * 4)
    for factors in (32, 100):
        bench.compare_epochs(factors, flags.libmf_bins)
    bench.compare_runs("LIBMF at its best RMSE", flags.rowfit, LIBMF_BEST)
    if flags.libmf != LIBMF_BEST:
        bench.compare_runs("LIBMF at its quickest for that RMSE", flags.rowfit, flags.libmf)
    bench.compare_runs("Defaults", "", "")
    bench.compare_runs("Shuffled; text ids in a CSV for rowfit", flags.rowfit, flags.libmf, shuffled=True)


if __name__ == "__main__":
    main()
