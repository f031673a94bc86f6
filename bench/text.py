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


def labelled(name: str) -> DataSet:
    return DataSet(name, f"text/{name}/train.txt", f"text/{name}/test.txt")


def ours(bench: Bench, data: DataSet, figure: str) -> Trial:
    train, test = data.files(bench)
    return bench.whole_run(("classifier", train), (test,), figure)


def logistic_regression(bench: Bench, data: DataSet, c: int) -> Trial:
    (train, test), loss = data.files(bench), bench.work / "loss"
    trial = in_peer(bench, "pipeline", str(c), train)
    in_peer(bench, "pipeline", str(c), test, "--predict", loss)
    return Trial(trial.seconds, trial.peak_megabytes, float(loss.read_text()))


def on_one_set(bench: Bench, data: DataSet, fasttext: str, c: int) -> Iterator[Comparison]:
    compare, accuracy = partial(Comparison, data.title), partial(ours, bench, data, "accuracy")
    theirs, lacks = partial(their_classifier, bench, data), data.lacks(bench, "sklearn")
    chart = "Classifier, banking77: " if data.title == "banking77" else ""
    svc, peer = partial(theirs, "pipeline", "svc"), f"fastText `{fasttext.removeprefix(PAIRS).strip()}`"
    yield compare("`LinearSVC`", accuracy, svc, "Accuracy", lacks, label=chart and f"{chart}scikit-learn")
    sides = accuracy, partial(theirs, "fasttext", fasttext)
    yield compare(peer, *sides, "Accuracy", data.lacks(bench, "fasttext"), 0.7, chart and f"{chart}fastText")
    sides = partial(ours, bench, data, "log_loss"), partial(logistic_regression, bench, data, c)
    yield compare(f"`LogisticRegression(C={c})`", *sides, "Log loss", lacks=lacks, turns=0)


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for name, settings in SETTINGS.items():
        yield from on_one_set(bench, labelled(name), *settings)
    sides = partial(ours, bench, TEXT, "accuracy"), partial(their_classifier, bench, TEXT, "pipeline", "svc")
    yield Comparison(TEXT.title, "`LinearSVC`", *sides, "Accuracy", TEXT.lacks(bench, "sklearn"), turns=0)
