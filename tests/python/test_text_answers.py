"""Probabilities, several labels, weights, reasons and spans, from Python."""

import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import rowfit
import scipy.sparse
from helpers import report, run
from perceptrons import make_documents, make_tagged_documents
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

LISTS, TEXTS = map(list, zip(*make_tagged_documents(300), strict=True))
LABELS, DOCUMENTS = zip(
    *((label, " ".join(f"w{word}" for word in words)) for label, words in make_documents(300)), strict=True
)


def test_one_row_a_batch_and_the_command_agree(tmp_path):
    classifier, texts = rowfit.PerceptronClassifier().fit(list(DOCUMENTS), LABELS), [*DOCUMENTS[:98], "Ünï? c++", "ø"]
    found = classifier.predict_proba(texts)
    assert np.array_equal(found, np.vstack([classifier.predict_proba([text]) for text in texts]))
    assert np.allclose(found.sum(axis=1), 1) and np.array_equal(
        classifier.classes_[found.argmax(axis=1)], classifier.predict(texts)
    )
    classifier.save(tmp_path / "model")
    said = run(
        "predict", tmp_path / "model", "-", "--probabilities", "--explain", "--json", stdin="\n".join(texts).encode()
    )
    rows = list(map(json.loads, said.out.splitlines()))
    assert np.allclose([row["probability"] for row in rows], found.max(axis=1))
    assert [[own["feature"] for own in row["explanation"]] for row in rows] == [
        [name for name, _ in own] for own in classifier.explain(texts)
    ]
    floor = float(np.median(found.max(axis=1)))
    assert [own is None for own in classifier.predict(texts, min_probability=floor)] == list(found.max(axis=1) < floor)


def test_without_calibration_there_is_no_predict_proba():
    classifier = rowfit.PerceptronClassifier(calibrate=False)
    assert not hasattr(classifier, "predict_proba") and not hasattr(
        classifier.fit(list(DOCUMENTS), LABELS), "predict_proba"
    )


@pytest.mark.parametrize(
    "form", [np.array, scipy.sparse.csr_array, np.ndarray.tolist, lambda y: pd.DataFrame(y, columns=list("fedcba"))]
)
def test_an_indicator_matrix_gets_one_back(form):
    marks = MultiLabelBinarizer().fit_transform(LISTS)
    classifier = rowfit.PerceptronClassifier().fit(TEXTS, form(marks))
    found = pickle.loads(pickle.dumps(classifier)).predict(TEXTS)
    assert (found == marks).mean() > 0.99 and np.array_equal(found, classifier.decision_function(TEXTS) > 0)
    assert abs(classifier.predict_proba(TEXTS) - marks).mean() < 0.05
    assert classifier.score(TEXTS, form(marks)) == pytest.approx((found == marks).all(axis=1).mean())


@pytest.mark.parametrize(
    "form", [list, pd.Series, lambda lists: list(map(set, lists)), lambda lists: pd.Series(lists, name="tags")]
)
def test_lists_get_lists_back(form, tmp_path):
    classifier = rowfit.PerceptronClassifier().fit(pd.DataFrame({"text": TEXTS}), form(LISTS))
    classifier.save(tmp_path / "model")
    found = rowfit.load(tmp_path / "model").predict(TEXTS)
    assert np.mean([set(own) == set(gold) for own, gold in zip(found, LISTS, strict=True)]) > 0.97
    assert [list(own) for own in classifier.explain(TEXTS)] == found
    assert classifier.evaluate(TEXTS, LISTS)["micro_f1"] > 0.98


def test_scikit_learn_scores_several_labels():
    marks = MultiLabelBinarizer().fit_transform(LISTS)
    assert cross_val_score(rowfit.PerceptronClassifier(), TEXTS, marks, cv=2, scoring="f1_micro").min() > 0.9


def test_weights_and_folds_are_the_commands(tmp_path):
    frame = pd.DataFrame({"text": DOCUMENTS, "label": LABELS, "w": np.arange(300) % 4})
    frame.to_csv(tmp_path / "data.csv", index=False)
    words = (
        "train",
        "classifier",
        tmp_path / "data.csv",
        "--weight-column",
        "w",
        "--folds",
        2,
        "-o",
        tmp_path / "model",
    )
    expected = report(*words)["cross_validation"]
    classifier = rowfit.PerceptronClassifier(folds=2).fit(list(DOCUMENTS), LABELS, frame["w"])
    assert np.array_equal(classifier.coef_, rowfit.load(tmp_path / "model").coef_)
    assert classifier.cross_validation_["log_loss"] == pytest.approx(expected["log_loss"])
    assert len(classifier.cross_validation_["folds"]) == 2
    with pytest.raises(ValueError, match="row 2 is negative"):
        classifier.fit(["a", "b"], [0, 1], [1, -1])


def test_annotate_is_the_commands(tmp_path):
    tagger = rowfit.Tagger().fit([["Ada", "'s", "in", "Köln", "."]] * 4, [["B-PER", "O", "O", "B-LOC", "O"]] * 4)
    tagger.save(tmp_path / "model")
    text = " Ada\u2019s in Köln."
    found, empty = tagger.annotate([text, ""])
    printed = report("predict", tmp_path / "model", "-", stdin=f"{text}\n".encode())
    assert [span.pop("confidence") for span in found["spans"]] == pytest.approx(
        [span.pop("confidence") for span in printed["spans"]]
    )
    assert found == printed and [span["text"] for span in found["spans"]] == ["Ada", "Köln"]
    assert empty == {"words": [], "tags": [], "offsets": [], "spans": []}
    assert tagger.annotate([text], tokenize=False)[0]["words"] == text.split()
    assert len(tagger.predict([["in", "Köln."]])[0]) == 2
    with pytest.raises(TypeError, match="list of strings"):
        tagger.annotate(text)


def test_a_number_in_a_dictionary_is_a_weight(tmp_path):
    def make(seed):
        rng = random.Random(seed)
        X = [[{"bias": 1.0, "size": rng.uniform(0, 200), "year": "2019"} for _ in range(5)] for _ in range(150)]
        return X, [["big" if token["size"] > 120 else "small" for token in own] for own in X]

    tagger, (X, y) = rowfit.Tagger().fit(*make(1)), make(2)
    assert tagger.score(X, y) > 0.85 and tagger.templates_.count("value(column3[0])") == 1
    tagger.save(tmp_path / "model")
    assert rowfit.load(tmp_path / "model").predict(X) == [tagger.predict([own])[0] for own in X]
    with pytest.raises(ValueError, match="'size' is NaN"):
        tagger.predict([[{"size": float("nan")}]])
