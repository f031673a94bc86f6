#!/usr/bin/env python3
"""Measure single requests on one thread: from C, from Python, and from each task's usual peer."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pandas as pd
import pycrfsuite
import rowfit
import scipy.sparse
from comparison import Bench
from implicit.cpu.als import AlternatingLeastSquares
from measure import print_row, run
from perceptron_peers import sentences, word_features
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

HERE = Path(__file__).resolve().parent
REQUESTS = 1000
TURN = 100  # Requests that one side answers before the other does.
FACTORS, CENTROIDS = 128, 1000


@dataclass
class Service:
    """Each side answers a request by its number, from arguments that are ready in the form that it takes."""

    name: str
    peer: str
    model: Any
    kind: str  # As latency.c calls it.
    requests: Sequence[Sequence[object]]
    ours: Callable[[int], object]
    theirs: Callable[[int], object]
    seen: tuple[Path, ...] = ()


def sample(count: int) -> list[int]:
    return [int(number) for number in np.random.default_rng(0).choice(count, REQUESTS, replace=False)]


def texts(bench: Bench) -> Iterator[Service]:
    def read(name: str) -> tuple[list[str], list[str]]:
        lines = bench.plain_copy(bench.data / "text/banking77" / name).read_text().splitlines()
        return [line.partition(" ")[2] for line in lines], [line.partition(" ")[0] for line in lines]

    train, (test, _) = read("train.txt"), read("test.txt")
    model, peer = rowfit.PerceptronClassifier().fit(*train), make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*train)
    asked = [[test[number]] for number in sample(len(test))]
    sides = (lambda i: model.predict(asked[i])), (lambda i: peer.predict(asked[i]))
    yield Service("A text, banking77", "`TfidfVectorizer`, `LinearSVC`", model, "text", asked, *sides)


def lists(bench: Bench) -> Iterator[Service]:
    path = bench.plain_copy(bench.data / "events/gowalla/train.csv")
    events = pd.read_csv(path)
    counts = scipy.sparse.csr_matrix((np.ones(len(events), np.float32), (events["user"], events["item"])))
    model = rowfit.MatrixFactorization(FACTORS, implicit=True).fit(events)
    peer = AlternatingLeastSquares(FACTORS, random_state=0)
    peer.fit(counts, show_progress=False)
    peer.num_threads = 1
    users = sample(counts.shape[0])
    rows = [counts[user] for user in users]
    histories = [row.indices.tolist() for row in rows]

    sides = (lambda i: model.recommend(users[i])), (lambda i: peer.recommend(users[i], rows[i]))
    yield Service("A known user, Gowalla", "implicit", model, "user", [[user] for user in users], *sides, (path,))
    sides = (lambda i: model.recommend_for(histories[i])), (lambda i: peer.recommend(0, rows[i], recalculate_user=True))
    yield Service("A new user, Gowalla", "implicit, `recalculate_user`", model, "history", histories, *sides)
    lister, asked = rowfit.Recommender().fit(events), [[user] for user in users]
    sides = (lambda i: lister.recommend(users[i])), (lambda i: peer.recommend(users[i], rows[i]))
    yield Service("A known user, Gowalla, `Recommender`", "implicit", lister, "user", asked, *sides, (path,))
    yield nearest("A row of 128 factors", peer.item_factors)


def nearest(name: str, rows: Any) -> Service:
    model = rowfit.KMeans(CENTROIDS, init="random", max_iter=10).fit(rows)
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(model.cluster_centers_)
    asked = [rows[number : number + 1] for number in sample(len(rows))]
    sides = (lambda i: model.predict(asked[i])), (lambda i: index.search(asked[i], 1))
    return Service(f"{name}, 1,000 centroids", "faiss, flat", model, "vector", [row[0] for row in asked], *sides)


def images(bench: Bench) -> Iterator[Service]:
    yield nearest("An image of 784 pixels", np.load(bench.corpus("fashion.train.npy")))


def tags(bench: Bench) -> Iterator[Service]:
    train, test = (
        list(sentences(bench.plain_copy(bench.data / "tagging/ud-english-ewt" / name)))
        for name in ("en_ewt-ud-dev.conllu", "en_ewt-ud-test.conllu")
    )
    model = rowfit.Tagger().fit(*([[token[column] for token in own] for own in train] for column in (0, 1)))
    trainer, peer = pycrfsuite.Trainer("ap", {"max_iterations": 10}, verbose=False), pycrfsuite.Tagger()
    for sentence in train:
        trainer.append(word_features(sentence), [token[1] for token in sentence])
    trainer.train(str(bench.work / "latency.crfsuite"))
    peer.open(str(bench.work / "latency.crfsuite"))
    asked = [test[number] for number in sample(len(test))]
    words = [[token[0] for token in sentence] for sentence in asked]
    sides = (lambda i: model.predict([words[i]])), (lambda i: peer.tag(word_features(asked[i])))
    yield Service("A sentence, UD English EWT", "python-crfsuite, with its features", model, "sentence", words, *sides)


def time_in_c(bench: Bench, service: Service) -> list[float]:
    requests = bench.work / "latency.tsv"
    requests.write_text("".join("\t".join(map(str, fields)) + "\n" for fields in service.requests))
    service.model.save(bench.model)
    done = run(bench.rowfit.with_name("bench_latency"), service.kind, bench.model, requests, *service.seen)
    return [float(line) for _, line in done.lines]


def time_in_python(service: Service, passes: int) -> tuple[list[float], list[float]]:
    """Microseconds. The sides take turns, and the first pass only warms them."""
    times: tuple[list[float], list[float]] = [], []
    for first in [*range(0, REQUESTS, TURN)] * (passes + 1):
        for answer, own in zip((service.ours, service.theirs), times, strict=True):
            for number in range(first, first + TURN):
                began = time.perf_counter()
                answer(number)
                own.append((time.perf_counter() - began) * 1e6)
    return times[0][REQUESTS:], times[1][REQUESTS:]


def percentiles(times: list[float]) -> str:
    return ", ".join(f"{value:.{int(value < 10)}f}" for value in np.percentile(times, [50, 99]))


def main() -> None:
    parts = {part.__name__: part for part in (texts, lists, images, tags)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--passes", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.rowfit, args.work, args.data)
    bench.work.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", rowfit.RowfitWarning)
    threadpool_limits(1)
    print_row("One request", "Peer", "C, µs", "Python, µs", "Peer, µs", "Ratio")
    print_row(*["---"] * 6)
    for service in (service for name in args.only for service in parts[name](bench)):
        service.model.set_params(n_jobs=1)
        ours, theirs = time_in_python(service, args.passes)
        ratio = np.median(theirs) / np.median(ours)
        cells = map(percentiles, (time_in_c(bench, service), ours, theirs))
        print_row(service.name, service.peer, *cells, f"{ratio:.3g}x")


if __name__ == "__main__":
    main()
