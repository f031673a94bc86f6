"""The classifier's defaults on labelled text, beside scikit-learn on the same features, and fastText.

The peers' settings were chosen on validation files: fastText's from 3 sets of features and 3 schedules, and the C of
logistic regression from steps of about 3.
"""

from collections.abc import Iterator
from functools import partial

from comparison import Bench, Comparison, Trial
from perceptron import TEXT, DataSet, in_peer, their_classifier

PAIRS = "-dim 50 -bucket 200000 -wordNgrams 2"
SUBWORDS = f"{PAIRS} -minn 2 -maxn 5"
SETTINGS = {  # Of fastText, and of logistic regression.
    "banking77": (f"{SUBWORDS} -epoch 50 -lr 1", 100),
    "clinc150": (f"{SUBWORDS} -epoch 50 -lr 1", 100),
    "sst2": (f"{SUBWORDS} -epoch 10 -lr 0.5", 10),
    "trec": (f"{PAIRS} -epoch 25 -lr 1", 30),
    "germeval2018": (f"{SUBWORDS} -epoch 25 -lr 1", 10),
    "wisesight": (f"{SUBWORDS} -epoch 10 -lr 0.5", 3),
}
WORDNET_C = 10


def ours(bench: Bench, data: DataSet, figure: str) -> Trial:
    train, test = data.files(bench)
    return bench.whole_run(("classifier", train), (test,), figure)


def logistic_regression(bench: Bench, data: DataSet, c: int) -> Trial:
    (train, test), loss = data.files(bench), bench.work / "loss"
    trial = in_peer(bench, "pipeline", str(c), train)
    in_peer(bench, "pipeline", str(c), test, "--predict", loss)
    return Trial(trial.seconds, trial.peak_megabytes, float(loss.read_text()))


def on_one_set(bench: Bench, data: DataSet, fasttext: str | None, c: int) -> Iterator[Comparison]:
    compare, accuracy = partial(Comparison, data.title), partial(ours, bench, data, "accuracy")
    theirs, lacks = partial(their_classifier, bench, data), data.lacks(bench, "sklearn")
    label = "Text, banking77: scikit-learn" if data.title == "banking77" else ""
    turns = 1.7 if fasttext else 0
    yield compare("`LinearSVC`", accuracy, partial(theirs, "pipeline", "svc"), "Accuracy", 10, lacks, turns, label)
    if fasttext:
        peer = f"fastText `{fasttext.removeprefix(PAIRS).strip()}`"
        yield compare(
            peer, accuracy, partial(theirs, "fasttext", fasttext), "Accuracy", 3, data.lacks(bench, "fasttext")
        )
    sides = partial(ours, bench, data, "log_loss"), partial(logistic_regression, bench, data, c)
    yield compare(f"`LogisticRegression(C={c})`", *sides, "Log loss", lacks=lacks, turns=0)


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for name, settings in SETTINGS.items():
        yield from on_one_set(bench, DataSet(name, f"text/{name}/train.txt", f"text/{name}/test.txt"), *settings)
    yield from on_one_set(bench, TEXT, None, WORDNET_C)
