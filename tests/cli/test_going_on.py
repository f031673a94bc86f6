"""--from: the old data keeps its weight, and the new data is still learnt."""

from pathlib import Path

import numpy as np
import pytest
from helpers import report, run, table
from perceptrons import WORDS_ALONE, as_columns, as_libsvm, as_text, make_sentences, train, write
from safetensors.numpy import load_file

RELEASED = Path(__file__).with_name("released")
STATISTICS = {"label_counts", "feature_sums", "feature_squares", "margin_epochs"}


def make_topics(count, seed, labels=8):
    """Mostly common words, and a few of many that lean towards the label."""
    rng = np.random.default_rng(seed)
    golds, words = rng.choice(labels, size=count), (900 ** rng.random((count, 10))).astype(int)
    leanings = np.where(rng.random((count, 3)) < 0.7, golds[:, None], rng.integers(8, size=(count, 3)))
    words[:, :3] = 1000 + leanings * 200 + (200 ** rng.random((count, 3))).astype(int)
    return [(f"c{gold}", row) for gold, row in zip(golds.tolist(), words.tolist(), strict=True)]


def as_table(documents, shift):
    """Columns that go up and down together, around a centre for each label."""
    rng, golds = np.random.default_rng(len(documents)), [int(label[1:]) for label, _ in documents]
    centres, mixing = np.random.default_rng(0).normal(size=(2, 8, 40))
    rows = shift + centres[golds] + rng.normal(size=(len(golds), 8)) @ mixing / 2 + rng.normal(size=(len(golds), 40))
    lines = (f"c{gold}," + ",".join(f"{x:.2f}" for x in row) for gold, row in zip(golds, rows.tolist(), strict=True))
    return "label," + ",".join(f"x{i}" for i in range(40)) + "\n" + "\n".join(lines) + "\n"


FORMS = {
    "text": as_text,
    "sparse": as_libsvm,
    "centred.csv": lambda documents: as_table(documents, 0),
    "positive.csv": lambda documents: as_table(documents, 3),
}


class Trials:
    def __init__(self, folder, kind, name, spell, test):
        self.folder, self.kind, self.name, self.spell = folder, kind, name, spell
        self.flags = ("--label-column", "label") * name.endswith(".csv")
        self.test = write(folder / f"test-{name}", spell(test))

    def learn(self, rows, *flags, to="model"):
        """Trains, and gives the accuracy on the test rows."""
        train(self.kind, write(self.folder / self.name, self.spell(rows)), self.folder / to, *self.flags, *flags)
        return report("eval", self.folder / to, self.test, *self.flags)["accuracy"]


@pytest.fixture(params=FORMS)
def trials(request, tmp_path):
    return Trials(tmp_path, "classifier", request.param, FORMS[request.param], make_topics(2000, 0))


def test_rows_of_one_label_cost_little_and_a_second_half_counts(trials, tmp_path):
    rows, old = make_topics(6000, 1), ("--from", tmp_path / "old")
    half = trials.learn(rows[:3000], to="old")
    assert trials.learn(make_topics(200, 2, [3]), *old) > half - 0.02
    assert trials.learn(rows[3000:], *old) > trials.learn(rows) - 0.01


def test_a_new_label_is_learnt_from_its_own_rows(trials, tmp_path):
    rows, new = make_topics(3000, 1, range(7)), make_topics(300, 2, [7])
    without, together = trials.learn(rows, to="old"), trials.learn(rows + new)
    assert together > without + 0.06
    assert trials.learn(new, "--from", tmp_path / "old") > (without + together) / 2


def test_a_chain_of_small_trainings_is_as_good_as_one_pass(trials, tmp_path):
    rows, model = make_topics(2010, 1), tmp_path / "model"
    one_pass = trials.learn(rows, "--epochs", 1)
    trials.learn(rows[:10], "--epochs", 1)
    for first in range(10, len(rows), 100):
        chained = trials.learn(rows[first : first + 100], "--epochs", 1, "--from", model)
    assert chained > one_pass - 0.015


def test_statistics_and_idf_are_those_of_all_the_rows(tmp_path, model):
    rows, first = make_topics(300, 1), tmp_path / "first"
    for spell in (as_libsvm, as_text):
        train("classifier", write(tmp_path / "data", spell(rows[:40])), first, *WORDS_ALONE)
        train("classifier", write(tmp_path / "data", spell(rows[40:])), model, "--from", first)
        stored = load_file(model)
        labels = dict.fromkeys(label for label, _ in rows)
        assert stored["label_counts"].tolist() == [sum(own == label for own, _ in rows) for label in labels]
        if spell is as_libsvm:
            counts = [sum(word in words for _, words in rows) for word in stored["columns"] + 1]
            values = np.round((stored["columns"] + 1) % 7 / 3 + 0.1, 2)
            assert np.allclose(stored["feature_sums"], counts * values)
            assert np.allclose(stored["feature_squares"], counts * values**2)
    terms = [int(term[1:]) for (term,) in table("export", model, "vocabulary")]
    assert set(terms) == {word for _, words in rows for word in words}
    counts = np.array([sum(term in words for _, words in rows) for term in terms])
    assert np.allclose(stored["idf"], 1 + np.log(301 / (1 + counts)))


def test_scores_keep_their_scale_whatever_the_epochs(tmp_path, model):
    old, data = tmp_path / "old", write(tmp_path / "data", as_text(make_topics(1000, 1)))
    for first, second in ((1, 30), (30, 1)):
        train("classifier", data, old, "--epochs", first)
        train(
            "classifier",
            write(tmp_path / "more", as_text(make_topics(50, 2))),
            model,
            "--from",
            old,
            "--epochs",
            second,
        )
        before, after = (np.linalg.norm(load_file(own)["weight_values"]) for own in (old, model))
        assert before < after < 1.3 * before


def test_the_tagger_keeps_what_it_learnt(tmp_path):
    trials = Trials(tmp_path, "tagger", "data", as_columns, make_sentences(600, 9, 0))
    sentences, old = make_sentences(1600, 9), ("--from", tmp_path / "old")
    half = trials.learn(sentences[:800], to="old")
    outside = [[token for token in own if token[2] == "O"] for own in sentences[800:]]
    assert trials.learn([own for own in outside if own][:100], *old) > half - 0.01
    assert trials.learn(sentences[800:], *old) > trials.learn(sentences) - 0.01
    assert trials.learn([own + [("zebra", "p0", "B-NEW")] for own in sentences[800:830]], *old) > half - 0.01
    assert table("predict", tmp_path / "model", "-", "--separator", " ", stdin=b"w9 p1\nzebra p0\n")[1] == [
        "zebra p0 B-NEW"
    ]


def test_terms_that_were_dropped_stay_dropped(tmp_path, model):
    data = write(tmp_path / "data", "__label__a the tea of\n__label__b the pie\n__label__a the jam\n")
    first, second = tmp_path / "first", tmp_path / "second"
    stop, swapped = (("--stop-words", write(tmp_path / name, f"{name}\nthe\nof\n")) for name in ("of", "the"))
    assert train("classifier", data, first, *swapped, *WORDS_ALONE) == train(
        "classifier", data, first, *stop, *WORDS_ALONE
    )
    assert train("classifier", data, second, "--from", first) == train(
        "classifier", data, model, "--from", first, *stop
    )
    assert not run("train", "classifier", data, "-o", model, "-q", "--from", second).err
    assert table("export", model, "vocabulary") == [["tea"], ["pie"], ["jam"]]
    train("classifier", data, first, "--max-share", 0.5, *WORDS_ALONE)
    train("classifier", data, model, "--from", first)
    assert table("export", model, "vocabulary") == [["tea"], ["of"], ["pie"], ["jam"]]


def test_a_version_1_model_needs_its_stop_words_again(tmp_path, model):
    data = write(tmp_path / "data", "__label__a the tea\n__label__b the pie\n")
    words = ("train", "classifier", data, "-o", model, "-q", "--from", RELEASED / "classifier-stop-words-1.rowfit")
    assert "give --stop-words again" in run(*words, status=2).err
    run(*words, "--stop-words", write(tmp_path / "stop", "the\n"))
    assert table("export", model, "vocabulary") == [["tea"], ["pie"]]


# Of the released models named `*-base-1`: their data, and the new rows of the checkpoints named `*-from-1`.
BASES = {
    "classifier-text": (as_text, make_topics(600, 1, range(3)), make_topics(60, 2, [1]), make_topics(600, 0, range(3))),
    "classifier-sparse": (
        as_libsvm,
        make_topics(600, 1, range(3)),
        make_topics(60, 2, [1]),
        make_topics(600, 0, range(3)),
    ),
    "tagger-words": (
        as_columns,
        make_sentences(100),
        [[(w, h, "O") for w, h, _ in own] for own in make_sentences(6, seed=2)],
        make_sentences(300, seed=0),
    ),
}


@pytest.mark.parametrize("name", BASES)
def test_a_version_1_model_is_not_forgotten(name, tmp_path):
    spell, _, new, test = BASES[name]
    trials, old = Trials(tmp_path, name.split("-")[0], "data", spell, test), RELEASED / f"{name}-base-1.rowfit"
    assert not STATISTICS & set(report("inspect", old)["tensors"])
    assert trials.learn(new, "--from", old) > report("eval", old, trials.test)["accuracy"] - 0.025


@pytest.mark.parametrize("name", ["classifier-text", "tagger-words"])
def test_a_version_1_checkpoint_goes_on_as_it_began(name, tmp_path, model):
    spell, _, new, _ = BASES[name]
    checkpoint = write(tmp_path / "checkpoint", (RELEASED / f"{name}-from-1.checkpoint").read_bytes())
    flags = ("--from", RELEASED / f"{name}-base-1.rowfit", "--epochs", 200, "--checkpoint", checkpoint)
    assert report("train", name.split("-")[0], write(tmp_path / "data", spell(new)), "-o", model, *flags)[
        "resumed_from"
    ]
    got, expected = load_file(model), load_file(RELEASED / f"{name}-from-1.rowfit")
    for tensor in expected.keys() - {"_xxh128", "unicode_version.bytes", "unicode_version.offsets"}:
        assert got[tensor].tobytes() == expected[tensor].tobytes()
