#!/usr/bin/env python3
"""Find the flags that mf.py gives LIBMF: the least work that reaches on a holdout what its best reaches there.

The test set has no part in it. LIBMF's mf-train and mf-predict must be on PATH.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

from comparison import HERE, Bench
from mf import LIBMF_BEST, libmf, their_epoch

Choice = tuple[int, float, str]  # Its cost, its error and its flags.


def cost(factors: int, epochs: int) -> int:
    """A rating costs about 32 factors' worth besides its factors."""
    return epochs * (32 + factors)


def their_curve(bench: Bench, flags: str) -> list[float]:
    done = libmf(bench, bench.ratings("fit"), flags, "-p", bench.ratings("holdout"))
    return [float(line.split()[2]) for _, line in done.lines[1:]]


def their_choices(bench: Bench, target: float, bins: int) -> Iterator[Choice]:
    yield cost(32, 15), target, LIBMF_BEST
    for factors, l2, rate in itertools.product((16, 32), (0.01, 0.02, 0.03), (0.05, 0.1, 0.2)):
        flags = f"-k {factors} -l2 {l2} -r {rate}"
        for epochs, rmse in enumerate(their_curve(bench, f"{flags} -n {bins} -t 20"), 1):
            if rmse <= target:
                yield cost(factors, epochs), rmse, f"{flags} -t {epochs}"
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.rowfit, args.work, Path())
    bins = min((8, 20, 32), key=lambda bins: min(their_epoch(bench, 32, bins).seconds for _ in range(2)))
    target = their_curve(bench, f"{LIBMF_BEST} -n {bins}")[-1]
    print(f"LIBMF is fastest with {bins} bins. Its best holdout RMSE is {target}.")
    print("LIBMF:", min(their_choices(bench, target, bins)))


if __name__ == "__main__":
    main()
