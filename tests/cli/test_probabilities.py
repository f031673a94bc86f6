"""A classifier's probabilities, weights of rows, confusions and cross-validation."""

import json

import numpy as np
import pytest
from helpers import learnt, report, run, table
from jobs import assert_as_plain
from perceptrons import as_text, make_documents, train, write
from scipy.special import softmax
from sklearn.metrics import confusion_matrix, log_loss


def make_table(path, count, seed, weights=None, priors=(1, 1, 1)):
    """Three overlapping normal clouds, and the true probabilities of each row."""
    rng, means = np.random.default_rng(seed), np.eye(3, 5) * 1.5
    labels = rng.choice(3, count, p=np.divide(priors, sum(priors)))
    rows = rng.normal(means[labels]).round(3)
    extra = [""] * count if weights is None else [f",{weights(label)}" for label in labels]
    lines = (f"{','.join(map(str, row))},c{label}{end}\n" for row, label, end in zip(rows, labels, extra, strict=True))
    write(path, f"a,b,c,d,e,label{',w' * (weights is not None)}\n" + "".join(lines))
    return labels, softmax(rows @ means.T + np.log(priors), axis=1)


def probabilities_of(model, data):
    rows = map(json.loads, run("predict", model, data, "-n", 3, "--probabilities", "--json").out.splitlines())
    return np.array(
        [[value for _, value in sorted(zip(row["labels"], row["probabilities"], strict=True))] for row in rows]
    )


@pytest.fixture(scope="module")
def clouds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clouds")
    make_table(folder / "train.csv", 4000, 1)
    train("classifier", folder / "train.csv", folder / "model")
    return folder / "model", folder / "test.csv", *make_table(folder / "test.csv", 3000, 2)


def test_probabilities_are_near_the_true_ones(clouds):
    model, data, labels, truth = clouds
    found = probabilities_of(model, data)
    assert np.allclose(found.sum(axis=1), 1, atol=1e-5) and abs(found - truth).mean() < 0.03
    assert log_loss(labels, found) < 1.02 * log_loss(labels, truth)


def test_eval_agrees_with_plain_formulas(clouds, tmp_path):
    model, data, labels, _ = clouds
    found, figures = probabilities_of(model, data), report("eval", model, data)
    best, answers = found.max(axis=1), found.argmax(axis=1)
    gaps = np.bincount((best * 15).astype(int), best - (answers == labels))
    assert figures["log_loss"] == pytest.approx(log_loss(labels, found), rel=1e-5)
    assert figures["calibration_error"] == pytest.approx(abs(gaps).sum() / len(labels), rel=1e-3)
    assert figures["micro_f1"] == pytest.approx(figures["accuracy"])
    counts = confusion_matrix(labels, answers)
    wrong = {(f"c{gold}", f"c{own}"): counts[gold, own] for gold in range(3) for own in range(3) if gold != own}
    assert {(own["label"], own["predicted"]): own["count"] for own in figures["confusions"]} == wrong
    assert [own["count"] for own in figures["confusions"]] == sorted(wrong.values(), reverse=True)
    assert "label\tpredicted\tcount" in run("eval", model, data).out
    apart = write(tmp_path / "labels", "".join(f"c{label}\n" for label in labels))
    assert report("eval", model, data, "--labels", apart) == figures


def test_an_unsure_answer_is_empty(clouds, tmp_path):
    model, data, *_ = clouds
    rows, words = table("predict", model, data, "--probabilities"), ("predict", model, data, "--min-probability", 0.7)
    expected = [label if float(probability) >= 0.7 else "" for label, probability in rows]
    assert "" in expected and "c0" in expected
    assert run(*words).out.split("\n")[:-1] == expected
    assert [json.loads(line)["label"] or "" for line in run(*words, "--json").out.splitlines()] == expected
    listed = [json.loads(line)["labels"] for line in run(*words, "-n", 2, "--json").out.splitlines()]
    assert listed == [[label] if label else [] for label in expected]
    run(*words, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == [label or '""' for label in expected]


def test_calibration_changes_no_weight_and_may_be_left_out(clouds, model):
    calibrated, data, *_ = clouds
    plain = learnt(train("classifier", data.with_name("train.csv"), model, "--no-calibrate"))
    assert plain == {
        name: own for name, own in learnt(calibrated).items() if name not in ("temperature", "lead_factor")
    }
    assert "no probabilities" in run("predict", model, data, "--probabilities", status=2).err
    assert report("eval", model, data)["log_loss"] is None


def test_a_few_easy_rows_do_not_make_it_certain(tmp_path, model):
    train("classifier", write(tmp_path / "data", "__label__a tea\n__label__b pie\n" * 5), model)
    assert 0.8 < report("predict", model, "-", "--probabilities", stdin=b"tea\n")["probability"] < 0.97


def test_a_few_new_rows_keep_the_temperature(clouds, tmp_path, model):
    make_table(tmp_path / "few.csv", 30, 3)
    before = learnt(clouds[0])["temperature"]
    assert learnt(train("classifier", tmp_path / "few.csv", model, "--from", clouds[0]))["temperature"] == before


def test_weights_and_balance_move_the_priors(clouds, tmp_path, model):
    _, test, _, even = clouds
    skewed = tmp_path / "skewed.csv"
    make_table(skewed, 6000, 3, lambda label: (1, 8, 8)[label], priors=(8, 1, 1))
    for flags, is_even in [
        (("--drop-columns", "w"), False),
        (("--weight-column", "w"), True),
        (("--drop-columns", "w", "--balance"), True),
    ]:
        train("classifier", skewed, model, *flags)
        assert (abs(probabilities_of(model, test) - even).mean() < 0.05) == is_even
        assert len(table("predict", model, skewed)) == 6000


def test_only_the_ratios_of_weights_count(tmp_path, model):
    found = []
    for scale in (1, 1024):
        make_table(tmp_path / "data.csv", 300, 1, lambda label, scale=scale: scale * label)
        found.append(train("classifier", tmp_path / "data.csv", model, "--weight-column", "w"))
    assert found[0] == found[1] and "c0" not in run("predict", model, tmp_path / "data.csv").out


@pytest.mark.parametrize("cell", ["-1", "", "heavy", "inf"])
def test_a_weight_that_is_none_is_refused_with_its_line(cell, tmp_path, model):
    data = write(tmp_path / "data.csv", f"text,label,w\ngood tea,a,1\nbad pie,b,{cell}\n")
    assert "data.csv:3:" in run("train", "classifier", data, "-o", model, "--weight-column", "w", status=3).err


def test_weights_are_never_passed_over(tmp_path, model):
    make_table(tmp_path / "data.csv", 20, 1, lambda _: 0)
    words = (tmp_path / "data.csv", "-o", model, "--weight-column", "w")
    assert "all zero" in run("train", "classifier", *words, status=3).err
    assert "no weights" in run("train", "rfn", *words, status=2).err
    lines = write(tmp_path / "data.svm", "1 1:1\n2 2:1\n")
    assert "needs a table" in run("train", "classifier", lines, *words[1:], status=2).err


def test_folds_measure_unseen_rows_and_change_no_model(clouds, model):
    trained, test, *_ = clouds
    data = test.with_name("train.csv")
    found = report("train", "classifier", data, "--folds", 4, "-o", model)["cross_validation"]
    assert model.read_bytes() == trained.read_bytes() and len(found["folds"]) == 4
    assert found["accuracy"] == pytest.approx(np.mean([fold["accuracy"] for fold in found["folds"]]))
    assert found["accuracy"] == pytest.approx(report("eval", model, test)["accuracy"], abs=0.03)
    assert f"accuracy {found['accuracy']:.4f}" in run("train", "classifier", data, "--folds", 4, "-q").err


def test_folds_cannot_learn_noise(tmp_path):
    documents = [(f"c{row % 2}", words) for row, (_, words) in enumerate(make_documents(400))]
    found = report("train", "classifier", write(tmp_path / "data", as_text(documents)), "--folds", 3)
    assert found["cross_validation"]["accuracy"] < 0.6


def test_processes_weigh_and_fold_alike(mpich, tmp_path, model):
    data = tmp_path / "data.csv"
    make_table(data, 200, 1, lambda label: label + 0.5)
    write(data, data.read_text() + "0,0,0,0,0,,1\n")
    flags = ("--weight-column", "w", "--balance", "--folds", 2, "--epochs", 2, "--batch", 60)
    assert_as_plain(mpich, (3,), model, "classifier", data, *flags)
