"""Several processes against one: speed, memory and bytes sent, as Markdown tables.

The data is that of the other benchmarks, and ten copies of it. In each copy of the ratings the users are new.
"""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Run, alternate, make_corpora, print_row, run, spread

HERE = Path(__file__).resolve().parent
COPIES = 10


@dataclass
class Work:
    name: str
    flags: tuple[object, ...]
    data: Path
    tenfold: list[Path]
    short: tuple[object, ...]  # Flags for a few steps.
    long: tuple[object, ...] = ()  # And for so many that the state is kept several times.


def prepare(folder: Path) -> list[Work]:
    corpora, ratings, copies = folder / "corpora", folder / "10m.train", folder / "100m.train"
    folder.mkdir(parents=True, exist_ok=True)
    make_corpora(corpora)
    if not copies.exists():
        if not (folder / "10m.done").exists():
            run(sys.executable, HERE / "make_ratings.py", 70_000, 10_000, 10_000_000, folder / "10m")
        partial = copies.with_suffix(".partial")
        with partial.open("wb") as out:
            for copy in range(COPIES):
                with ratings.open("rb") as lines:
                    out.writelines(b"%d" % copy + line for line in lines)
        partial.rename(copies)
    gcide, images = corpora / "gcide.svm", corpora / "fashion.train.npy"
    network = ("rfn", "-k", 1024, "--batch", 0, "--epochs", 3)
    return [
        Work("GCIDE, k = 100", ("kmeans", "-k", 100), gcide, [gcide] * COPIES, ("--max-iter", 10), ("--restarts", 8)),
        Work("10M ratings", ("mf",), ratings, [copies], ("--epochs", 3), ("--epochs", 120)),
        Work("Fashion-MNIST, RFN", network, images, [images] * COPIES, ("--epochs", 2)),
    ]


def report(done: Run) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(done.lines[-1][1])
    return found


class Bench:
    def __init__(self, rowfit: Path, folder: Path, launchers: dict[str, Path]) -> None:
        self.rowfit, self.model, self.launchers = rowfit, folder / "model.rowfit", launchers

    def train(
        self, work: Work, *words: object, processes: int = 1, mpi: str = "MPICH", way: tuple[str, ...] = ()
    ) -> Run:
        launch = ("launch", "-n", processes, "--mpiexec", self.launchers[mpi], *way, "--") if processes > 1 else ()
        return run(self.rowfit, *launch, "train", *work.flags, *words, "-j", 1, "-q", "--json", "-o", self.model)

    def speed(self, work: Work, mpi: str, repeats: int) -> None:
        one, two = alternate(
            lambda: report(self.train(work, work.data))["train_seconds"],
            lambda: report(self.train(work, work.data, processes=2, mpi=mpi))["train_seconds"],
            repeats,
        )
        ratio = statistics.median(one) / statistics.median(two)
        print_row(work.name, mpi, spread(one, 2), spread(two, 2), f"{ratio:.2f}x")

    def recovery(self, work: Work, repeats: int) -> None:
        """What it costs to be ready to recover in place, with no loss."""

        def seconds(*way: str) -> float:
            return float(
                report(self.train(work, *work.tenfold, *work.long, processes=2, mpi="Open MPI", way=way))[
                    "train_seconds"
                ]
            )

        ready, plain = alternate(seconds, lambda: seconds("--restart-only"), repeats)
        ratio = statistics.median(ready) / statistics.median(plain)
        print_row(work.name, spread(plain, 2), spread(ready, 2), f"{ratio:.2f}x")

    def memory(self, work: Work) -> None:
        """The peak that a launcher inherits from its descendants is the greatest of any one."""
        alone = self.train(work, *work.tenfold, *work.short)
        step = statistics.mean(each["seconds"] for each in report(alone)["history"][1:])
        for mpi in self.launchers:
            peak = self.train(work, *work.tenfold, *work.short, processes=4, mpi=mpi).peak_megabytes
            share = peak / alone.peak_megabytes
            print_row(work.name, mpi, f"{step:.2f}", f"{alone.peak_megabytes:.0f}", f"{peak:.0f}", f"{share:.2f}")

    def traffic(self, work: Work, counts: list[int]) -> None:
        """Of rank 0. The first step is left out, since its count includes the loading."""
        cells = []
        for processes in counts:
            words = (
                *work.tenfold,
                *work.short,
                "--max-memory",
                "4G",
            )  # The check counts the most that they could need.
            steps = report(self.train(work, *words, processes=processes))["history"]
            cells.append(f"{statistics.mean(each['bytes_sent'] for each in steps[1:]) / 1e6:.2f}")
        print_row(work.name, *cells)


def heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--openmpi", type=Path, help="the folder of Open MPI 5")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--counts", type=int, nargs="*", default=[2, 8, 64], help="processes to count bytes with")
    args = parser.parse_args()
    launchers = {"MPICH": Path("mpiexec.mpich")} | ({"Open MPI": args.openmpi / "bin/mpiexec"} if args.openmpi else {})
    bench, works = Bench(args.rowfit, args.work, launchers), prepare(args.work)

    heading("Training", "MPI", "One process, s", "Two, s", "Ratio")
    for work in works:
        for mpi in launchers if args.repeats else ():
            bench.speed(work, mpi, args.repeats)
    heading("Ten copies of", "By restart, s", "In place, s", "Ratio")
    for work in works if args.openmpi and args.repeats else ():
        if work.long:
            bench.recovery(work, args.repeats // 2)
    heading("Ten copies of", "MPI", "Step of one process, s", "Its peak, MB", "Greatest of four, MB", "Share")
    for work in works:
        bench.memory(work)
    heading("Ten copies of", *(f"MB a step, {count} processes" for count in args.counts))
    for work in works:
        bench.traffic(work, args.counts)


if __name__ == "__main__":
    main()
