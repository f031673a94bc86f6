#!/usr/bin/env python3
"""Repeat Table 1 of the paper on rectified factor networks. Prints Markdown."""

import argparse
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from comparison import HERE, Bench
from measure import print_row, run

# Clevert, Mayr, Unterthiner and Hochreiter, "Rectified Factor Networks", NIPS 2015: its data sets and its Table 1.
SETS = [(noise, large, small) for large, small in ((10, 10), (15, 5), (5, 15)) for noise in (1, 5, 10)]
PAPER = {50: (75, 249, 108), 100: (81, 68, 26), 150: (85, 17, 7)}
MATRICES = 10  # Of each set.
COLUMNS = 100


def table(bench: Bench) -> None:
    results: dict[int, list[Any]] = {units: [] for units in PAPER}
    data, start = bench.work / "planted.npy", bench.work / "start.npy"
    for seed, (noise, large, small) in enumerate(SETS * MATRICES):
        planting = ("--noise", noise, "--large", large, "--small", small, "--seed", seed)
        run(bench.rowfit, "generate", "biclusters", "--columns", COLUMNS, *planting, "-o", data)
        for units, own in results.items():
            # The paper starts from random weights alone. The default start, from rows, leads to other optima.
            np.save(start, np.random.default_rng(seed).normal(scale=0.01, size=(units, COLUMNS)))
            bench.train("rfn", data, "--init", start, "-k", units, "--epochs", 1000, "--learning-rate", 0.1, threads=1)
            own.append(bench.ask("eval", bench.model, data))
    print_row("Units", "Sparseness, %", "Reconstruction error", "Covariance error", "The paper's")
    print_row(*["---"] * 5)
    for units, own in results.items():
        keys = ("sparseness", "reconstruction_error", "covariance_error")
        zeros, rows, covariance = (statistics.fmean(result[key] for result in own) for key in keys)
        figures = (f"{figure:.1f}" for figure in (100 * zeros, rows, covariance))
        print_row(str(units), *figures, ", ".join(map(str, PAPER[units])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    table(Bench(args.rowfit, args.work, Path()))


if __name__ == "__main__":
    main()
