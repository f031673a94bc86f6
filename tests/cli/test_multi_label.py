"""Rows with any number of labels."""

import json

import numpy as np
import pytest
from cpus import SCALAR
from helpers import kill_after, learnt, report, run, table
from jobs import assert_as_plain
from perceptrons import as_lists, make_tagged_documents, train, write
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

DOCUMENTS = make_tagged_documents(600)
FORMS = {
    "bars.tsv": as_lists(DOCUMENTS, "|".join),
    "spaced.tsv": as_lists(DOCUMENTS, "; ".join),
    "spaces.tsv": as_lists(DOCUMENTS, " ".join),
    "pandas.tsv": as_lists(DOCUMENTS, str),
    "tuples.tsv": as_lists(DOCUMENTS, lambda labels: str(tuple(labels))),
    "sql.tsv": as_lists(DOCUMENTS, lambda labels: "{" + ",".join(labels) + "}"),
    "repeats.tsv": as_lists(DOCUMENTS, lambda labels: ",".join(labels * 2)),
    "lists.jsonl": "".join(json.dumps({"text": text, "labels": labels}) + "\n" for labels, text in DOCUMENTS),
    "fasttext.txt": "".join("".join(f"__label__{own} " for own in labels) + f"{text}\n" for labels, text in DOCUMENTS),
}


def answers_of(*words):
    return [json.loads(line) for line in run("predict", *words, "--json").out.splitlines()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    data = write(tmp_path_factory.mktemp("lists") / "data.tsv", as_lists(DOCUMENTS))
    train("classifier", data, data.with_name("model"), "--multi-label")
    return data.with_name("model"), data


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_writing_lists_gives_one_model(name, trained, tmp_path, model):
    data = write(tmp_path / name, FORMS[name])
    assert learnt(train("classifier", data, model, "--multi-label")) == learnt(trained[0])
    assert report("eval", model, data) == report("eval", *trained)


@pytest.mark.parametrize("name", ["bars.tsv", "spaced.tsv", "spaces.tsv", "pandas.tsv"])
def test_lists_are_not_silently_classes(name, tmp_path, model):
    data = write(tmp_path / name, FORMS[name])
    assert "give --multi-label" in run("train", "classifier", data, "-o", model, status=3).err
    train("classifier", data, model, "--label-separator", "none", "--epochs", 1)
    assert len(table("export", model, "labels")) > 50


@pytest.mark.parametrize("labels", [["good", "very good", "bad", "very bad"], ["Food, drink", "Home, garden", "Toys"]])
def test_labels_of_several_words_are_no_lists(labels, tmp_path, model):
    train(
        "classifier", write(tmp_path / "data.tsv", as_lists([([own], f"{own} is what it is") for own in labels])), model
    )
    assert table("export", model, "labels") == [[label] for label in labels]


def test_eval_gives_scikit_learns_figures(trained, tmp_path):
    documents = [
        (labels, text.replace("t3x", "w") + " t1x1" * (row % 5 == 0))
        for row, (labels, text) in enumerate(make_tagged_documents(400, seed=2))
    ]
    data = write(tmp_path / "test.tsv", as_lists(documents))
    binarizer = MultiLabelBinarizer()
    golds = binarizer.fit_transform([labels for labels, _ in documents])
    found = binarizer.transform([row["labels"] for row in answers_of(trained[0], data)])
    figures = report("eval", trained[0], data)
    assert 0.7 < figures["micro_f1"] < 0.95 and figures["rows"] == 400
    assert figures["accuracy"] == pytest.approx(accuracy_score(golds, found))
    for average in ("micro", "macro"):
        assert figures[f"{average}_f1"] == pytest.approx(f1_score(golds, found, average=average))


def test_answers_in_each_form(trained):
    rows = answers_of(*trained, "--probabilities")
    assert np.mean([set(row["labels"]) == set(labels) for row, (labels, _) in zip(rows, DOCUMENTS, strict=True)]) > 0.98
    assert all(row["probabilities"] == sorted(row["probabilities"], reverse=True) for row in rows)
    assert run("predict", *trained).out.split("\n")[:-1] == [",".join(row["labels"]) for row in rows]
    ranked = answers_of(*trained, "-n", 6, "--probabilities")
    expected = [[own for own, p in zip(row["labels"], row["probabilities"], strict=True) if p >= 0.9] for row in ranked]
    assert [row["labels"] for row in answers_of(*trained, "--min-probability", 0.9)] == expected
    for row in answers_of(*trained, "--explain", "--reasons", 1)[:50]:
        assert [f"c{reason['feature'][1]}" for reason in row["explanation"]] == row["labels"]


def test_going_on_adds_labels(trained, tmp_path, model):
    data = write(tmp_path / "more.tsv", as_lists(make_tagged_documents(900, labels=7, seed=3)))
    train("classifier", data, model, "--from", trained[0])
    assert min(label["f1"] for label in report("eval", model, data)["labels"]) > 0.9
    assert (
        "with --multi-label"
        in run("train", "classifier", data, "-o", model, "--from", model, "--no-multi-label", status=2).err
    )


def test_the_same_bytes(trained, mpich, tmp_path, model):
    words = ("classifier", trained[1], model, "--multi-label", "--batch", 200, "--holdout", 0.1)
    assert len({train(*words, "-j", 1), train(*words, "-j", 5), train(*words, **SCALAR)}) == 1
    assert_as_plain(mpich, (3,), model, *words[:2], *words[3:], "--epochs", 2)
    whole, resumable = train(*words, "--epochs", 130), ("--epochs", 130, "--checkpoint", tmp_path / "checkpoint")
    kill_after(4, "train", *words[:2], "-o", *words[2:], *resumable, "--checkpoint-every", 0)
    assert (tmp_path / "checkpoint").exists() and train(*words, *resumable) == whole


def test_a_column_for_each_label_is_not_silently_the_last(tmp_path, model):
    data = write(tmp_path / "data.csv", "text,joy,love\nso glad today,1,0\nmy dear friend,0,1\n")
    flags = ("--multi-label", "--label-column", "joy", "--label-column", "love")
    assert "takes one --label-column" in run("train", "classifier", data, "-o", model, *flags, status=2).err
