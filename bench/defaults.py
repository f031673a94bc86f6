"""Each model as a new user would first run it, beside a usual peer run the same way, on real data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import kmeans
import many_clusters
import mf
import perceptron
import recommender
import rfn
import text
from comparison import Bench, Comparison, Trial, lacking


def lists(bench: Bench) -> Iterator[Comparison]:
    for title, log in ("Last.fm", recommender.LASTFM), ("Gowalla", recommender.GOWALLA):
        ours = partial(recommender.our_training, bench, log, "recommender")
        theirs = partial(recommender.their_training, bench, log)
        lacks = lacking("implicit", *(bench.data / name for name in log))
        yield Comparison(f"Recommender, {title}", "implicit's ALS", ours, theirs, "NDCG at 10", lacks, 0.7)


def clusters(bench: Bench) -> Iterator[Comparison]:
    tickets = text.labelled("banking77")

    def topics(is_ours: bool) -> Trial:
        data = tickets.files(bench)[0]
        if is_ours:
            return bench.whole_run(("kmeans", data, "-k", 77), (data,), "nmi")
        return kmeans.peer("topics", data, "--clusters", 77)

    sides = partial(topics, True), partial(topics, False)
    yield Comparison(
        "Topics, banking77, k = 77", "`TfidfVectorizer`, `KMeans`", *sides, "NMI", tickets.lacks(bench, "sklearn")
    )
    images = bench.corpus(kmeans.FASHION)
    yield Comparison(
        "k-means, Fashion-MNIST, k = 100",
        "`KMeans`",
        partial(bench.whole_run, ("kmeans", images, "-k", 100, "--metric", "euclidean"), (images,), "objective"),
        partial(kmeans.peer, "defaults", images, "--clusters", 100),
        "Objective",
        turns=0.7,
    )
    sides = (
        partial(many_clusters.ours, bench, 1000),
        partial(many_clusters.theirs, bench, 1000, "faiss", "--iterations", 0),
    )
    yield Comparison(
        "k-means, embeddings, k = 1,000", "faiss", *sides, "Objective", lacking("onnxruntime", "faiss"), 0.7
    )


def classifiers(bench: Bench) -> Iterator[Comparison]:
    peers = (
        ("fastText", "fasttext", "fasttext", ""),
        ("`TfidfVectorizer`, `LinearSVC`", "sklearn", "pipeline", "defaults"),
    )
    for data in text.labelled("banking77"), text.labelled("sst2"), perceptron.TEXT:
        for name, package, program, setting in peers:
            sides = (
                partial(text.ours, bench, data, "accuracy"),
                partial(perceptron.their_classifier, bench, data, program, setting),
            )
            yield Comparison(f"Classifier, {data.title}", name, *sides, "Accuracy", data.lacks(bench, package), 0.7)


def comparisons(bench: Bench) -> Iterator[Comparison]:
    yield from lists(bench)
    yield from (mf.on_real_ratings(bench, title, is_tuned=False) for title in mf.REAL)
    yield from clusters(bench)
    yield from classifiers(bench)
    for data in perceptron.EWT, perceptron.WNUT:
        yield from (replace(each, turns=0) for each in perceptron.taggers(bench, data, "lbfgs"))
    sides = partial(rfn.our_training, bench), partial(rfn.their_training, bench, "--epochs 50 --batch 0")
    yield Comparison("RFN, 10,000 images", "librfn", *sides, "RMSE", [] if bench.librfn else ["--librfn"])
