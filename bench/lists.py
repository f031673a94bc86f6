#!/usr/bin/env python3
"""The recommender's defaults beside tuned peers, on real logs. Prints a Markdown table.

The settings that each peer's search has chosen are kept in the work folder; delete them to search again.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from comparison import HERE, THREADS, Bench, Trial
from measure import print_row, report_of, run

SETS = {
    "gowalla": "Gowalla, recall",
    "citeulike-a": "citeulike-a",
    "lastfm-2k": "Last.fm",
    "filmtrust": "FilmTrust, ratings from 3.5",
    "online-retail": "Online Retail, last tenth",
    "movietweetings-100k": "MovieTweetings, last tenth",
}
TOO_MANY_ITEMS = ("ease", "gowalla")  # Inverting 41,000 by 41,000 doubles takes over 27 GB.
TOP, REPEATS = 20, 3


def cell(trial: Trial) -> str:
    return f"{trial.quality:.4f}, {trial.seconds:.3g} s, {trial.peak_megabytes:.0f} MB"


def ours(bench: Bench, prefix: Path, measure: str, *kind: str) -> tuple[Trial, float]:
    """With the figure of the most popular items."""
    train, test = prefix.with_suffix(".train"), prefix.with_suffix(".test")
    runs = [bench.train(*kind, train)[0] for _ in range(REPEATS)]
    found = bench.ask("eval", bench.model, test, "--seen", train, "-n", TOP)
    seconds = statistics.median(done.seconds for done in runs)
    return Trial(seconds, runs[0].peak_megabytes, found[measure]), found[f"popular_{measure}"]


def peer(python: Path, name: str, prefix: Path, measure: str) -> str:
    words, chosen = (name, prefix.with_suffix(".npz"), measure, THREADS), prefix.with_suffix(f".{name}.json")
    if not chosen.exists():
        chosen.write_text(json.dumps(report_of(run(python, HERE / "list_peers.py", "tune", *words))["setting"]))
    return cell(
        Trial(**report_of(run(python, HERE / "list_peers.py", "test", *words, *json.loads(chosen.read_text()))))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data")
    parser.add_argument("--rectools", type=Path, required=True, help="a Python with RecTools, which needs NumPy 1")
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    args = parser.parse_args()
    bench, pythons = (
        Bench(args.rowfit, args.work, args.data),
        {"als": sys.executable, "knn": sys.executable, "ease": args.rectools},
    )
    (folder := args.work / "lists").mkdir(parents=True, exist_ok=True)
    print_row(
        "Data",
        "Popular",
        "`train recommender`",
        "`train mf --implicit`",
        "implicit's ALS",
        "Its item-kNN",
        "RecTools' EASE",
    )
    print_row(*["---"] * 7)
    for name in args.only:
        prefix, measure = folder / name, "recall" if name == "gowalla" else "ndcg"
        if not prefix.with_suffix(".npz").exists():
            run(sys.executable, HERE / "split_logs.py", name, bench.data, folder)
        (own, popular), (factors, _) = (
            ours(bench, prefix, measure, *kind) for kind in (["recommender"], ["mf", "--implicit"])
        )
        others = (
            "" if (each, name) == TOO_MANY_ITEMS else peer(Path(python), each, prefix, measure)
            for each, python in pythons.items()
        )
        print_row(SETS[name], f"{popular:.4f}", cell(own), cell(factors), *others)


if __name__ == "__main__":
    main()
