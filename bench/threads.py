"""Each trainer on two threads and on one. The time is of set-up and all steps, without reading or saving."""

from collections.abc import Callable, Iterator
from functools import partial

from comparison import THREADS, Bench, Comparison, Trial, lacking
from kmeans import FASHION, WORDNET, words_for
from perceptron import CONLL

Words = Callable[[], tuple[object, ...]]


def comparisons(bench: Bench) -> Iterator[Comparison]:
    def train(words: Words, threads: int) -> Trial:
        done, report = bench.train(*words(), threads=threads)
        return Trial(report["train_seconds"], done.peak_megabytes)

    conll, gowalla = bench.data / CONLL.train, bench.data / "events/gowalla/train.csv"
    trainings: dict[str, Words] = {
        "Ratings, defaults": lambda: ("mf", bench.ratings()),
        "Counts, 3 epochs": lambda: ("mf", bench.ratings(), "--implicit", "--epochs", 3),
        "Recommender, Gowalla": lambda: ("recommender", bench.plain_copy(gowalla)),
        "k-means, WordNet, k = 100": lambda: words_for(bench, WORDNET, 100),
        "k-means, Fashion-MNIST, k = 100": lambda: words_for(bench, FASHION, 100),
        "Tagger, CoNLL-2000": lambda: ("tagger", bench.plain_copy(conll)),
        "Classifier, WordNet as vectors": lambda: ("classifier", bench.corpus(WORDNET)),
        "Classifier, WordNet as text": lambda: ("classifier", bench.corpus("wordnet.train.txt")),
        "RFN, Fashion-MNIST, defaults": lambda: ("rfn", bench.corpus(FASHION)),
    }
    for work, words in trainings.items():
        sides = partial(train, words, THREADS), partial(train, words, 1)
        lacks = lacking(conll) if "CoNLL" in work else lacking(gowalla) if "Gowalla" in work else []
        yield Comparison(work, "One thread", *sides, lacks=lacks, turns=2)
