"""k-means and its readers beside scikit-learn, faiss and a SciPy loop."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial, in_python, lacking
from measure import run

WORDNET, GCIDE, FASHION = "wordnet.train.svm", "gcide.svm", "fashion.train.npy"
TITLES = {WORDNET: "WordNet", GCIDE: "GCIDE", FASHION: "Fashion-MNIST"}
PEERS = {"sklearn": "scikit-learn", "faiss": "faiss", "loop": "A SciPy loop"}
ITERATIONS = 10

peer = partial(in_python, "kmeans_peers.py")


def start_of(bench: Bench, data: str, clusters: int) -> Path:
    path = bench.work / f"{data}.start{clusters}.{'npy' if data == FASHION else 'npz'}"
    if not path.exists():
        peer("start", bench.corpus(data), "--start", path, "--clusters", clusters)
    return path


def words_for(bench: Bench, data: str, clusters: int, metric: str = "euclidean") -> tuple[object, ...]:
    start = start_of(bench, data, clusters)
    return "kmeans", bench.corpus(data), "--metric", metric, "--init", start, "--max-iter", ITERATIONS, "--tolerance", 0


def iterations(bench: Bench, data: str, clusters: int, program: str, is_in_chart: bool = False) -> Comparison:
    """The SciPy loop is spherical, and has one thread."""
    metric, threads = ("cosine", 1) if program == "loop" else ("euclidean", THREADS)

    def ours() -> Trial:
        done, report = bench.train(*words_for(bench, data, clusters, metric), threads=threads)
        objective = bench.ask("eval", bench.model, bench.corpus(data))["objective"]
        return Trial(report["train_seconds"], done.peak_megabytes, objective)

    def theirs(task: str, count: int = ITERATIONS) -> Trial:
        start = start_of(bench, data, clusters)
        return peer(task, bench.corpus(data), "--start", start, "--iterations", count, "--threads", threads)

    @cache
    def fastest() -> str:
        return min(("lloyd", "elkan"), key=lambda task: theirs(task).seconds) if program == "sklearn" else program

    work = f"{TITLES[data]}, k = {clusters}" + (", cosine, one thread" if program == "loop" else "")
    return Comparison(
        work,
        PEERS[program],
        ours,
        lambda: theirs(fastest()),
        measure="Objective",
        lacks=lacking("faiss" if program == "faiss" else "sklearn"),
        turns=0.5 if data == GCIDE else 1 if data == WORDNET and clusters > 20 else 2,
        label=f"k-means, {work}: {PEERS[program]}" if is_in_chart else "",
    )


def comparisons(bench: Bench) -> Iterator[Comparison]:
    yield iterations(bench, WORDNET, 20, "sklearn")
    yield iterations(bench, WORDNET, 100, "sklearn", is_in_chart=True)
    yield iterations(bench, GCIDE, 100, "sklearn")
    yield iterations(bench, FASHION, 100, "sklearn")
    yield iterations(bench, FASHION, 100, "faiss", is_in_chart=True)
    yield iterations(bench, WORDNET, 100, "loop")

    def seed() -> Trial:
        done, report = bench.train("kmeans", bench.corpus(WORDNET), "-k", 100, "--metric", "euclidean", "--max-iter", 1)
        return Trial(report["train_seconds"], done.peak_megabytes)

    def read(data: str) -> Trial:
        done = run(bench.rowfit, "inspect", bench.corpus(data), "-j", THREADS)
        return Trial(done.seconds, done.peak_megabytes)

    def theirs(task: str, data: str) -> Trial:
        return peer(task, bench.corpus(data), "--clusters", 100)

    compare, text = partial(Comparison, lacks=lacking("sklearn")), "wordnet.train.txt"
    yield compare(
        "k-means++ on WordNet, k = 100", "`kmeans_plusplus`", seed, partial(theirs, "seed", WORDNET), turns=0.5
    )
    for work, name, task, data in (
        ("Reading GCIDE as LIBSVM text", "`load_svmlight_file`", "load", GCIDE),
        ("WordNet from text to TF-IDF", "`TfidfVectorizer`", "tfidf", text),
        ("The same", "With `analyzer=str.split`", "split", text),
    ):
        yield compare(work, name, partial(read, data), partial(theirs, task, data))
