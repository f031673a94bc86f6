#!/usr/bin/env python3
"""How the time and memory of each reader and trainer grow with ten times the data. Prints a Markdown table.

The data is ten copies of that of the other benchmarks. Each copy has new users, or new words for its vectors; the rest
keep their items, columns and vocabulary. The copies take about 8 GB of disk.
"""

import argparse
import ast
import shutil
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from comparison import HERE, THREADS, Bench, Trial, find, in_python
from kmeans import FASHION, GCIDE, WORDNET, start_of
from measure import alternate, print_row, run
from perceptron import CONLL

COPIES, NPY_HEADER = 10, 128
Pair = tuple[Path, Path]


def repeat(path: Path, folder: Path, renames: bool = False, header_lines: int = 0) -> Pair:
    """With `renames`, each line starts with the number of its copy, which makes its first field new."""
    pair = folder / path.name, folder / f"tenfold.{path.name}"
    for made, copies in zip(pair, (1, COPIES), strict=True):
        with made.open("wb") as out:
            for copy in range(copies):
                with path.open("rb") as lines:
                    for _ in range(header_lines):
                        lines.readline()
                    mark = b"%d" % copy * renames
                    while block := lines.read(1 << 20) + lines.readline():
                        out.write(mark + block[:-1].replace(b"\n", b"\n" + mark) + block[-1:])
    return pair


def repeat_array(path: Path, folder: Path) -> Pair:
    with path.open("rb") as source, (made := folder / f"tenfold.{path.name}").open("wb") as out:
        start, about = source.read(10), ast.literal_eval(source.readline().decode())
        about["shape"] = (COPIES * about["shape"][0], about["shape"][1])
        out.write(start + repr(about).encode().ljust(NPY_HEADER - len(start) - 1) + b"\n")
        for _ in range(COPIES):
            source.seek(NPY_HEADER)
            shutil.copyfileobj(source, out)
    return path, made


def convert(bench: Bench, pair: Pair, suffix: str) -> Pair:
    for path in pair:
        run(bench.rowfit, "export", path, "-q", "-o", path.with_suffix(suffix))
    return pair[0].with_suffix(suffix), pair[1].with_suffix(suffix)


def compare(title: str, pair: Pair, work: Callable[[Path], Trial]) -> None:
    sides = alternate(partial(work, pair[0]), partial(work, pair[1]), 3)
    seconds = [statistics.median(trial.seconds for trial in side) for side in sides]
    memory = [statistics.median(trial.peak_megabytes for trial in side) for side in sides]
    cells = [
        f"{scale * small:.0f}, {scale * large:.0f} | {large / small:.1f}x"
        for (small, large), scale in ((seconds, 1000), (memory, 1))
    ]
    print_row(title, *cells)


def measure_all(bench: Bench, folder: Path) -> None:
    def read(path: Path, flags: tuple[str, ...] = ()) -> Trial:
        done = run(bench.rowfit, "inspect", path, *flags, "-j", THREADS, "-q")
        return Trial(done.seconds, done.peak_megabytes)

    def step(*words: object) -> Callable[[Path], Trial]:
        def train(path: Path) -> Trial:
            done, report = bench.train(*words, path)
            return Trial(statistics.fmean(each["seconds"] for each in report["history"]), done.peak_megabytes)

        return train

    def whole_training(path: Path) -> Trial:
        done, _ = bench.train("recommender", path)
        return Trial(done.seconds, done.peak_megabytes)

    def kmeans(data: str) -> Callable[[Path], Trial]:
        return step("kmeans", "--metric", "euclidean", "--init", start_of(bench, data, 100), "--max-iter", 3)

    ratings = repeat(bench.ratings(), folder, renames=True)
    compare("Reading ratings", ratings, read)
    compare("An epoch on ratings", ratings, step("mf", "--epochs", 2))
    compare("An epoch on counts", ratings, step("mf", "--implicit", "-k", 32, "--epochs", 1))
    compare("Training a recommender", ratings, whole_training)
    compare("Reading shuffled ratings", repeat(bench.ratings("shuffled"), folder, renames=True), read)
    gcide, vectors = (repeat(bench.corpus(name), folder) for name in (GCIDE, WORDNET))
    compare("Reading LIBSVM text", gcide, read)
    compare("An iteration of sparse k-means", gcide, kmeans(GCIDE))
    compare("An epoch of the classifier", vectors, step("classifier", "--epochs", 3))
    for name, suffix in ("Matrix Market", ".mtx"), (".npz", ".npz"):
        compare(f"Reading {name}", convert(bench, vectors, suffix), read)
    compare("Reading documents", repeat(bench.corpus("wordnet.train.txt"), folder), read)
    images = repeat_array(bench.corpus(FASHION), folder)
    compare("Reading .npy", images, read)
    compare("An iteration of dense k-means", images, kmeans(FASHION))
    compare("An epoch of an RFN", images, step("rfn", "--epochs", 1))
    run(bench.rowfit, "export", bench.corpus("fashion.test.npy"), "-q", "-o", table := folder.parent / "images.tsv")
    compare("Reading a table of numbers", repeat(table, folder), partial(read, flags=("--as", "matrix")))
    if not (words := bench.work / "random.vec").exists():
        in_python("embedding_peers.py", "write_vectors", words)
    compare("Reading word vectors", repeat(words, folder, renames=True, header_lines=1), read)
    if find(bench.data / CONLL.train):
        sentences = repeat(CONLL.files(bench)[0], folder)
        compare("Reading CoNLL", sentences, read)
        compare("An epoch of the tagger", sentences, step("tagger", "--epochs", 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data")
    args = parser.parse_args()
    (folder := args.work / "growth").mkdir(parents=True, exist_ok=True)
    print_row("Work", "ms: once, tenfold", "Growth", "Peak MB: once, tenfold", "Growth")
    print_row(*["---"] * 5)
    try:
        measure_all(Bench(args.rowfit, args.work, args.data), folder)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
