#!/usr/bin/env python3
"""The serial share of each default training, from file to saved model, and what it allows. Prints a Markdown table.

bench_serial, from serial.c, is the command with its pieces of parallel work timed one after another. So the result
needs neither many cores nor an idle machine. It leaves out waiting for the disk, starting threads, and what threads
cost each other in memory and caches.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from comparison import HERE, Bench, find
from kmeans import FASHION, WORDNET
from measure import print_row, run
from perceptron import CONLL

CORES = 32


@dataclass
class Profile:
    scheduled: float  # Seconds, with each piece on the first free thread.
    stretches: dict[tuple[int, int], float]  # Seconds, by the addresses of the tasks before and after.

    @property
    def serial(self) -> float:
        return sum(self.stretches.values())


def trainings(bench: Bench) -> dict[str, tuple[object, ...]]:
    conll = bench.data / CONLL.train
    return {
        "Ratings": ("mf", bench.ratings()),
        "Counts": ("mf", bench.ratings(), "--implicit"),
        "Recommender": ("recommender", bench.ratings()),
        "k-means, WordNet, k = 100": ("kmeans", bench.corpus(WORDNET), "-k", 100),
        "k-means, Fashion-MNIST, k = 100": ("kmeans", bench.corpus(FASHION), "-k", 100),
        **({"Tagger, CoNLL-2000": ("tagger", bench.plain_copy(conll))} if find(conll) else {}),
        "Classifier, WordNet as vectors": ("classifier", bench.corpus(WORDNET)),
        "Classifier, WordNet as text": ("classifier", bench.corpus("wordnet.train.txt")),
        "RFN, Fashion-MNIST": ("rfn", bench.corpus(FASHION)),
    }


def profile(bench: Bench, words: tuple[object, ...], threads: int) -> Profile:
    done, _ = bench.train(*words, threads=threads)
    scheduled, *stretches = (line.split() for _, line in done.lines[1:])
    return Profile(float(scheduled[0]), {(int(a, 16), int(b, 16)): float(seconds) for a, b, seconds in stretches})


def describe(program: Path, after: int, before: int) -> str:
    def name(address: int) -> str:
        return f"`{run('addr2line', '-f', '-e', program, hex(address)).lines[0][1].strip()}`"

    if after == 1:
        return f"turns in {name(before)}"
    return f"{name(after) if after else 'the start'} to {name(before) if before else 'the end'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit", help="bench_serial is beside it")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data")
    parser.add_argument("--only", default="", help="the trainings whose titles contain this")
    parser.add_argument("--repeats", type=int, default=3, help="the least times of so many runs count")
    parser.add_argument("--stretches", type=int, default=0, help="list so many of the largest under each training")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    bench = Bench(args.rowfit.with_name("bench_serial"), args.work, args.data)
    print_row("Training", "One thread, ms", "Serial, ms", "Share", f"Amdahl's bound, {CORES} cores", "With its pieces")
    print_row(*["---"] * 6)
    for title, words in trainings(bench).items():
        if args.only not in title:
            continue
        pairs = [(profile(bench, words, 1), profile(bench, words, CORES)) for _ in range(args.repeats)]
        whole, scheduled = (min(each.scheduled for each in side) for side in zip(*pairs, strict=True))
        best = min((many for _, many in pairs), key=lambda each: each.serial)
        share = best.serial / whole
        gains = (f"{gain:.1f}x" for gain in (1 / (share + (1 - share) / CORES), whole / scheduled))
        print_row(title, f"{1000 * whole:.0f}", f"{1000 * best.serial:.0f}", f"{share:.1%}", *gains)
        for tasks, seconds in sorted(best.stretches.items(), key=lambda item: -item[1])[: args.stretches]:
            print_row(
                f"- {describe(bench.rowfit, *tasks)}", "", f"{1000 * seconds:.1f}", f"{seconds / whole:.1%}", "", ""
            )


if __name__ == "__main__":
    main()
