"""Pairs of words, punctuation and n-grams of characters."""

import itertools
import json
import random
import re

import numpy as np
import pytest
import scipy.sparse
from helpers import report, run, table
from jobs import assert_as_plain
from perceptrons import WORDS_ALONE, as_text, make_documents, train, write
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize


def make_texts(count):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcé+#'", k=rng.randint(1, 9))) for _ in range(300)]
    return ["?", "zq", *(" ".join(rng.choices(words, k=rng.randint(1, 40))) for _ in range(count))]


def terms_of(text):
    tokens = re.findall(r"\w+|\S", text)
    return tokens + [" ".join(pair) for pair in itertools.pairwise(["<s>", *tokens, "</s>"])]


def options_of(model):
    options = report("inspect", model)["options"]
    return [str(options.get(name, "none")).lower() for name in ("ngrams", "char_ngrams", "punctuation")]


@pytest.mark.parametrize("lengths", [(2, 5), (1, 3), (4, 4), (3, 8)])
def test_rows_are_scikit_learns_two_blocks(lengths, tmp_path):
    def ngrams_of(text):
        padded = [f"_{word}_" for word in text.split()]
        sizes = range(lengths[0], lengths[1] + 1)
        return [f"[{word[at : at + n]}]" for word in padded for n in sizes for at in range(len(word) - n + 1)]

    texts = make_texts(700)
    data = write(tmp_path / "data.txt", "".join(f"{text}\n" for text in texts))
    flags = ("--format", "text", "--ngrams", 2, "--punctuation", "--char-ngrams", "{}-{}".format(*lengths))
    run("export", data, *flags, "-o", tmp_path / "rows.npz", "-j", 3)
    blocks = [TfidfVectorizer(analyzer=own, min_df=2, sublinear_tf=True) for own in (terms_of, ngrams_of)]
    expected = normalize(scipy.sparse.hstack([block.fit_transform(texts) for block in blocks]))
    found = scipy.sparse.load_npz(tmp_path / "rows.npz")
    assert found.shape == expected.shape and found.has_sorted_indices
    assert np.allclose((found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5)


@pytest.mark.parametrize(
    "first, second, asked",
    [
        ("I write c++ daily", "I write c# daily", "C++"),
        ("อาหารอร่อยมากเลย", "บริการแย่ที่สุด", "ร้านนี้อร่อยจริง"),
        ("Kreditkartenabrechnung fehlt", "Passwort vergessen", "Kreditkarte"),
        ("not good but bad", "not bad but good", "so not good really"),
    ],
)
def test_what_single_words_cannot_tell_apart(first, second, asked, tmp_path, model):
    for labels in ("ab", "ba"):
        rows = dict(zip(labels, (first, second), strict=True))
        data = write(tmp_path / "data", "".join(f"__label__{label} {rows[label]}\n" for label in "ab" * 5))
        train("classifier", data, model)
        assert run("predict", model, "-", stdin=f"{asked}\n".encode()).out == f"{labels[0]}\n"


def test_typographic_marks_and_spaces_give_the_plain_model(tmp_path, model):
    plain = "__label__a don't say \"no\" - ever\n__label__b it's fine\n"
    fancy = "__label__a don\u2019t say \u201cno\u201d \u2013 ever\n__label__b it\u2019s\u00a0fine\n"
    answers = set()
    for text in (plain, fancy):
        train("classifier", write(tmp_path / "data", text), model)
        answers |= {run("predict", model, "-", "-n", 2, stdin=own.encode()).out for own in (plain, fancy)}
    assert len(answers) == 1


@pytest.mark.parametrize(
    "flags, expected",
    [
        ((), ["2", "2-5", "true"]),
        (WORDS_ALONE, ["1", "none", "false"]),
        (("--char-ngrams", 3, "--no-punctuation"), ["2", "3-3", "false"]),
        (("--stop-words", "english"), ["2", "none", "true"]),
    ],
)
def test_a_model_keeps_its_features(flags, expected, tmp_path, model):
    data = write(tmp_path / "data", as_text(make_documents(50)))
    train("classifier", data, model, *flags)
    assert options_of(model) == expected
    train("classifier", data, model, "--from", model)
    assert options_of(model) == expected
    assert (
        "train afresh"
        in run("train", "classifier", data, "-o", model, "--from", model, "--char-ngrams", "2-7", status=2).err
    )


@pytest.mark.parametrize("value", ["0-3", "5-2", "2-9", "two", "", "2-"])
def test_lengths_that_make_no_sense(value, tmp_path, model):
    data = write(tmp_path / "data", as_text(make_documents(9)))
    assert (
        "--char-ngrams must be" in run("train", "classifier", data, "-o", model, "--char-ngrams", value, status=2).err
    )


def test_too_many_weights_fall_back_to_fewer_terms(tmp_path, model):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in range(1500)]
    data = write(tmp_path / "data", "".join(f"__label__{row % 3000} {words[row % 1500]}\n" for row in range(3000)))
    said = run("train", "classifier", data, "-o", model, "--epochs", 1, "--no-calibrate").err
    assert "n-grams of characters are left out" in said and options_of(model) == ["2", "none", "true"]
    assert not any(term.startswith("[") for (term,) in table("export", model, "vocabulary"))
    train("classifier", data, model, "--epochs", 1, "--no-calibrate", "--char-ngrams", "2-5")
    assert options_of(model) == ["2", "2-5", "true"]


def test_a_large_corpus_falls_back_to_fewer_terms(tmp_path, model):
    data = write(tmp_path / "data", "".join(f"__label__{row % 2} {'ab'[row % 2] * 4000}\n" for row in range(16_001)))
    said = run("train", "classifier", data, "-o", model, "--epochs", 1).err
    assert "over 64 MB of words" in said and options_of(model) == ["2", "none", "true"]


def test_processes_count_runs_that_each_has_once(mpich, tmp_path, model):
    texts = make_texts(150)
    data = write(tmp_path / "data", "".join(f"__label__{len(text) % 3} {text}\n" for text in texts))
    assert_as_plain(mpich, (3,), model, "classifier", data, "--epochs", 1, "--batch", 50)


def test_reasons_are_words_and_add_up_to_the_score(tmp_path, model):
    data = write(tmp_path / "data", "__label__a my card is lost\n__label__b what a fee\n" * 4)
    train("classifier", data, model, "--no-punctuation")
    answers = run(
        "predict", model, "-", "--explain", "--reasons", 99, "--scores", "--json", stdin=b"Cards lost, lost!\n"
    )
    answer = json.loads(answers.out)
    weights = {reason["feature"]: reason["weight"] for reason in answer["explanation"]}
    assert answer["label"] == "a" and list(weights) == ["lost", "cards"]
    bias = float(table("export", model, "biases")[0][0])
    assert sum(weights.values()) + bias == pytest.approx(answer["score"], rel=1e-4)


def test_reasons_are_columns(tmp_path, model):
    rows = "".join(f"{row % 2 * 5 + row % 3},{row % 7},{'xy'[row // 2 % 2]},{'ab'[row % 2]}\n" for row in range(60))
    data = write(tmp_path / "data.csv", f"size,noise,kind,label\n{rows}")
    train("classifier", data, model)
    assert {row[1].split()[0] for row in table("predict", model, data, "--explain")} == {"size"}
