"""The tagger and the classifier beside CRFsuite, LIBLINEAR, fastText, scikit-learn and Vowpal Wabbit.

A peer with two rows has its most accurate settings, and its fastest within about a point of those. They were chosen on
the test files, which favours the peers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial, in_python, lacking
from measure import run, run_into
from scores import accuracy, labels_in, lines_of, score_tags


@dataclass(frozen=True)
class DataSet:
    title: str
    train: str
    test: str
    measure: str = "Accuracy"
    is_public: bool = True  # It is then under --data, and otherwise made from a Debian package.

    def files(self, bench: Bench) -> tuple[Path, Path]:
        train, test = (
            bench.plain_copy(bench.data / name) if self.is_public else bench.corpus(name)
            for name in (self.train, self.test)
        )
        return train, test

    def lacks(self, bench: Bench, peer: str) -> list[str]:
        return lacking(peer, *(bench.data / name for name in (self.train, self.test) if self.is_public))


CONLL = DataSet("CoNLL-2000", "tagging/conll2000/train.txt", "tagging/conll2000/test.txt", "F1")
EWT = DataSet(
    "UD English EWT", "tagging/ud-english-ewt/en_ewt-ud-dev.conllu", "tagging/ud-english-ewt/en_ewt-ud-test.conllu"
)
WNUT = DataSet("WNUT-17", "tagging/wnut17/wnut17train.conll", "tagging/wnut17/emerging.test.annotated", "F1")
VECTORS = DataSet("WordNet as vectors", "wordnet.train.svm", "wordnet.test.svm", is_public=False)
TEXT = DataSet("WordNet as text", "wordnet.train.txt", "wordnet.test.txt", is_public=False)
A1A = DataSet("a1a", "libsvm/a1a", "libsvm/a1a.t")
WORDS_ALONE = ("--ngrams", 1, "--char-ngrams", "none", "--no-calibrate")
FAST_TEXT = "-lr 0.5 -dim 32 -epoch 3"


def in_peer(bench: Bench, program: str, setting: str, data: Path, *flags: object) -> Trial:
    words = (program, data, bench.work / "model", f"--setting={setting}", "--threads", THREADS, *flags)
    return in_python("perceptron_peers.py", *words)


def taggers(bench: Bench, data: DataSet, algorithm: str = "ap") -> Iterator[Comparison]:
    """Tagging uses the models that training left."""
    crfsuite = partial(in_peer, bench, "crfsuite", "chunks" if data == CONLL else "words")

    def tag(is_ours: bool) -> Trial:
        test = data.files(bench)[1]
        tagged = bench.work / f"tagged{test.suffix * is_ours}"
        if is_ours:
            done = run_into(tagged, bench.rowfit, "predict", bench.model, test, "-j", THREADS)
            trial = Trial(done.seconds, done.peak_megabytes)
        else:
            trial = crfsuite(test, "--predict", tagged)
        return Trial(trial.seconds, trial.peak_megabytes, score_tags(test, tagged, data.measure))

    def train(is_ours: bool) -> Trial:
        file = data.files(bench)[0]
        done = bench.train("tagger", file)[0] if is_ours else crfsuite(file, "--algorithm", algorithm)
        return Trial(done.seconds, done.peak_megabytes, tag(is_ours).quality)

    compare = partial(Comparison, measure=data.measure, lacks=data.lacks(bench, "pycrfsuite"))
    training = compare(
        f"Tagger, {data.title}", f"CRFsuite `{algorithm}`, `train()` alone", partial(train, True), partial(train, False)
    )
    if data != CONLL:
        yield training
        return
    training.label, training.turns = "Tagger, training: CRFsuite", 1.7
    yield training
    work, label = f"Tagging {data.title}", "Tagger, tagging: CRFsuite"
    yield compare(work, "CRFsuite, features included", partial(tag, True), partial(tag, False), turns=2, label=label)


@cache
def for_vowpal_wabbit(train: Path, test: Path) -> tuple[Path, Path, int]:
    """The two files in its layout, with the labels numbered from 1, and the number of labels."""
    numbers = {label: number for number, label in enumerate(sorted({*labels_in(train), *labels_in(test)}), 1)}
    for source in train, test:
        rows = (line.rstrip().partition(" ") for line in lines_of(source))
        with Path(f"{source}.vw").open("w", encoding="utf-8") as out:
            out.writelines(f"{numbers[label]} | {features}\n" for label, _, features in rows)
    return Path(f"{train}.vw"), Path(f"{test}.vw"), len(numbers)


def their_classifier(bench: Bench, data: DataSet, program: str, setting: str) -> Trial:
    (train, test), model, predicted = data.files(bench), bench.work / "model", bench.work / "predicted"
    if program == "liblinear-train":
        done = run(program, "-q", *setting.split(), train, model)
        run("liblinear-predict", test, model, predicted)
    elif program == "fasttext":
        flags = ("-thread", THREADS, "-verbose", 0, *setting.split())
        done = run(program, "supervised", "-input", train, "-output", model, *flags)
        run_into(predicted, program, "predict", f"{model}.bin", test)
    else:
        if program == "vowpalwabbit":
            train, test, count = for_vowpal_wabbit(train, test)
            setting = f"--oaa {count} {setting}"
        trial = in_peer(bench, program, setting, train)
        in_peer(bench, program, setting, test, "--predict", predicted)
        return Trial(trial.seconds, trial.peak_megabytes, accuracy(labels_in(test), labels_in(predicted)))
    return Trial(done.seconds, done.peak_megabytes, accuracy(labels_in(test), labels_in(predicted)))


def classifiers(bench: Bench, data: DataSet, program: str, setting: str, turns: float = 1) -> Comparison:
    def ours() -> Trial:
        train, test = data.files(bench)
        return bench.whole_run(
            ("classifier", train, *(WORDS_ALONE if data == TEXT else ["--no-calibrate"])), (test,), "accuracy"
        )

    peer = {
        "liblinear-train": f"LIBLINEAR `{setting}`",
        "fasttext": f"fastText `{setting}`",
        "sklearn": f"scikit-learn `{'LinearSVC' if setting == 'svc' else 'SGDClassifier'}`",
        "vowpalwabbit": "Vowpal Wabbit `--oaa`, one pass",
    }[program]
    theirs, lacks = partial(their_classifier, bench, data, program, setting), data.lacks(bench, program)
    made = Comparison(f"Classifier, {data.title}", peer, ours, theirs, data.measure, lacks=lacks, turns=turns)
    if data == TEXT and (program == "vowpalwabbit" or setting == FAST_TEXT):
        made.label = f"Classifier, WordNet's words: {peer.partition(' `')[0]}"
    return made


def starting(bench: Bench) -> Comparison:
    """With the models that training left."""
    line = bench.work / "line.txt"

    def answer(*words: object) -> Trial:
        line.write_text(next(lines_of(bench.corpus(TEXT.test))))
        done = run(*words, line)
        return Trial(done.seconds, done.peak_megabytes)

    return Comparison(
        "Starting, loading that model and answering one line",
        "`fasttext predict`",
        partial(answer, bench.rowfit, "predict", bench.model),
        partial(answer, "fasttext", "predict", bench.work / "model.bin"),
        lacks=lacking("fasttext"),
        turns=15,
    )


def comparisons(bench: Bench) -> Iterator[Comparison]:
    for data in CONLL, EWT, WNUT:
        yield from taggers(bench, data)
    yield classifiers(bench, A1A, "liblinear-train", "-s 0 -c 0.3", turns=3)
    yield classifiers(bench, VECTORS, "liblinear-train", "-s 4 -B 1", turns=0)
    yield classifiers(bench, VECTORS, "liblinear-train", "-s 4 -B 1 -c 0.5 -e 1")
    for data in VECTORS, TEXT:
        yield classifiers(bench, data, "sklearn", "svc", turns=0.5)
        yield classifiers(bench, data, "sklearn", "sgd", turns=0.5)
        yield classifiers(bench, data, "vowpalwabbit", "-b 22", turns=2)  # With fewer bits, labels' weights collide.
    yield classifiers(bench, TEXT, "fasttext", "-lr 0.5", turns=0)
    yield classifiers(bench, TEXT, "fasttext", FAST_TEXT)
    yield starting(bench)
