#!/usr/bin/env python3
"""Run rowfit beside its peers, and print the tables as Markdown.

A run of every part also rewrites the tables and the chart in docs/. A comparison that lacks its peer or its data is
named and skipped; docs/benchmarks.md says where to get those that no package has.
"""

import argparse
import os
from pathlib import Path

import defaults
import embeddings
import kmeans
import limits
import many_clusters
import mf
import perceptron
import recommender
import report
import rfn
import streaming
import text
import threads
from comparison import HERE, THREADS, Bench, Comparison

PARTS = {
    "defaults": ("Defaults against defaults", defaults.comparisons),
    "mf": ("Matrix factorization", mf.comparisons),
    "recommender": ("Counts and lists", recommender.comparisons),
    "kmeans": ("k-means", kmeans.comparisons),
    "clusters": ("Many clusters", many_clusters.comparisons),
    "perceptron": ("Tagger and classifier", perceptron.comparisons),
    "text": ("Text", text.comparisons),
    "rfn": ("Rectified factor networks", rfn.comparisons),
    "embeddings": ("Shared embeddings", embeddings.comparisons),
    "streaming": ("Past memory", streaming.comparisons),
    "threads": ("Two threads against one", threads.comparisons),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench", help="where the data is kept")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data", help="the public data sets")
    parser.add_argument("--librfn", type=Path, help="librfn.so, built without its GPU code and with the same OpenBLAS")
    parser.add_argument("--only", nargs="+", choices=[*PARTS, "limits"])
    parser.add_argument("--repeats", type=int, default=3, help="the usual number of runs of a peer")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ["OPENBLAS_NUM_THREADS"] = str(THREADS)
    bench = Bench(args.rowfit.resolve(), args.work, args.data, args.librfn)
    page, done, skipped = report.Page(), list[Comparison](), list[Comparison]()
    page.introduce(bench)
    for name, (title, comparisons) in PARTS.items():
        if args.only and name not in args.only:
            continue
        page.start_table(title, report.COLUMNS)
        for comparison in comparisons(bench):
            (skipped if comparison.lacks else done).append(comparison)
            if not comparison.lacks:
                comparison.take_turns(args.repeats)
                page.add_row(report.cells_of(comparison))
    if not args.only or "limits" in args.only:
        page.start_table("The machine's limits", limits.COLUMNS)
        for cells in limits.rows(bench, args.repeats):
            page.add_row(cells)
    page.name_skipped(skipped)
    if not args.only:
        page.save(HERE.parent / "docs/benchmarks.md")
        report.draw([each for each in done if each.label], HERE.parent / "docs/speed.svg")


if __name__ == "__main__":
    main()
