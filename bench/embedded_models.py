#!/usr/bin/env python3
"""Train each model on shared embeddings and on their dense matrix, and print the memory and time as Markdown.

The text is WordNet's glosses, from a Debian package, and its vectors are trained by `fasttext skipgram`. Both are kept
in the work folder.
"""

import argparse
from pathlib import Path

from measure import Run, make_corpora, print_row, report_of, run

HERE = Path(__file__).resolve().parent
SLOTS = 32
SKIPGRAM = ("-dim", 100, "-maxn", 0, "-minCount", 3, "-epoch", 2, "-lr", 0.1, "-neg", 3, "-thread", 1, "-verbose", 0)

# The flags of each training, and the metric that judges it on the test rows.
MODELS: dict[str, tuple[tuple[object, ...], str]] = {
    "kmeans": (("-k", 45, "--max-iter", 20), "objective"),
    "classifier": (("--epochs", 5), "accuracy"),
    "rfn": (("-k", 64, "--epochs", 3), "rmse"),
}


class Bench:
    def __init__(self, rowfit: Path, work: Path, threads: int) -> None:
        self.rowfit, self.work, self.threads = rowfit, work, threads

    def own(self, *words: object, threads: int = 0) -> Run:
        return run(self.rowfit, *words, "-j", threads or self.threads, "-q", "--json")

    def make_data(self) -> None:
        corpora, vectors = self.work / "corpora", self.work / "wordnet.vec"
        make_corpora(corpora)
        if not vectors.exists():
            with (corpora / "wordnet.train.txt").open() as labelled, (self.work / "glosses.txt").open("w") as plain:
                plain.writelines(line.partition(" ")[2] for line in labelled)
            run(
                "fasttext", "skipgram", "-input", self.work / "glosses.txt", "-output", self.work / "wordnet", *SKIPGRAM
            )
        for part in "train", "test":
            shared = self.work / f"{part}.rowfit"
            self.own("embed", vectors, corpora / f"wordnet.{part}.txt", "--slots", SLOTS, "-o", shared)
            run(self.rowfit, "export", shared, "-o", self.work / f"{part}.npy")
            run(self.rowfit, "export", shared, "labels", "-o", self.work / f"{part}.labels")

    def train(self, kind: str, form: str, threads: int = 0) -> tuple[Run, bytes]:
        model = self.work / f"{kind}.{form}.model"
        labels = ("--labels", self.work / "train.labels") if (kind, form) == ("classifier", "npy") else ()
        words = ("train", kind, self.work / f"train.{form}", *MODELS[kind][0], *labels, "-o", model)
        done, learnt = self.own(*words, threads=threads), self.work / "learnt.npy"
        run(self.rowfit, "export", model, "centroids" if kind == "kmeans" else "weights", "-o", learnt)
        return done, learnt.read_bytes()

    def models(self) -> None:
        self.make_data()
        print_row("Model", "Form", "Peak, MB", "Training, s", "On the test rows", "What it learnt")
        print_row(*["---"] * 6)
        for kind, (_, metric) in MODELS.items():
            _, expected = self.train(kind, "rowfit", threads=1)
            for form, title in ("rowfit", "Shared"), ("npy", "Dense"):
                result, model = self.train(kind, form)
                judged = report_of(self.own("eval", self.work / f"{kind}.{form}.model", self.work / "test.rowfit"))
                figures = f"{result.peak_megabytes:.0f}", f"{report_of(result)['train_seconds']:.1f}"
                verdict = "As shared, on one thread" if model == expected else "DIFFERS"
                print_row(kind, title, *figures, f"{metric} {judged[metric]:.5g}", verdict)
        for part in "train", "test":
            (self.work / f"{part}.npy").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    Bench(args.rowfit.resolve(), args.work, args.threads).models()


if __name__ == "__main__":
    main()
