"""The classifier, from the command line."""

import json
import resource

import numpy as np
import pytest
import scipy.sparse
from helpers import BUILD, SHARED, learnt, need, report, run, table
from perceptrons import as_libsvm, as_text, conversation, make_documents, train, write
from safetensors.numpy import load_file
from sklearn.metrics import precision_recall_fscore_support

REVIEWS = "__label__good Great tea\n__label__bad awful, cold tea\n__label__good great cake!\n__label__bad Awful cake\n"


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    data = write(tmp_path_factory.mktemp("data") / "reviews.txt", REVIEWS)
    train("classifier", data, data.with_suffix(".rowfit"))
    return data.with_suffix(".rowfit")


def plain_perceptron(rows, golds, epochs, margin, clip):
    """With all rows in one batch, so that their order does not matter. The last weight is the bias."""
    scale = np.sqrt((rows**2).sum(axis=1).mean())
    rows, right = np.c_[rows, np.full(len(rows), scale)], np.eye(golds.max() + 1)[golds]
    weights, history = np.zeros((right.shape[1], rows.shape[1])), []
    for _ in range(epochs):
        answers = np.eye(right.shape[1])[(rows @ weights.T - margin * right).argmax(axis=1)]
        weights = weights + np.clip((right - answers).T @ rows, -clip, clip)
        history.append(weights)
    return np.mean(history, axis=0) * np.r_[np.ones(rows.shape[1] - 1), scale]


@pytest.mark.parametrize(("labels", "storage"), [(2, "npy"), (7, "npz"), (19, "npy"), (70, "npz")])
def test_it_matches_a_plain_perceptron(labels, storage, tmp_path, model):
    rng = np.random.default_rng(labels)
    signs = np.array([rng.permutation([2, -2, 2, 2, 0, 0, 0, 0, 0]) for _ in range(150)], dtype=np.float32)
    golds = np.r_[np.arange(labels), rng.integers(labels, size=150 - labels)]
    data = tmp_path / f"rows.{storage}"
    np.save(data, signs) if storage == "npy" else scipy.sparse.save_npz(data, scipy.sparse.csr_matrix(signs))
    np.save(tmp_path / "labels.npy", golds)
    flags = ("--labels", tmp_path / "labels.npy", "--epochs", 6, "--batch", 150, "--margin", 9, "--clip", 5)
    train("classifier", data, model, *flags)
    wanted = plain_perceptron(signs.astype(float), golds, 6, 9, 5)
    run("export", model, "-o", tmp_path / "weights.npy")
    np.testing.assert_allclose(np.load(tmp_path / "weights.npy"), wanted[:, :-1], atol=1e-5)
    np.testing.assert_allclose(load_file(model)["biases"][0], wanted[:, -1], atol=1e-4)
    scores = np.c_[signs, np.ones(150)] @ wanted.T
    for row, line in zip(scores, table("predict", model, data, "-n", 2), strict=True):
        np.testing.assert_allclose([float(line[1]), float(line[3])], np.sort(row)[:-3:-1], atol=1e-3)
        np.testing.assert_allclose(row[[int(line[0]), int(line[2])]], np.sort(row)[:-3:-1], atol=1e-3)


def test_eval_counts_as_scikit_learn_does(tmp_path, model):
    train("classifier", write(tmp_path / "train", as_text(make_documents(400))), model)
    documents = make_documents(300, labels=6, seed=2)
    test = write(tmp_path / "test", as_text(documents))
    golds, answers = [label for label, _ in documents], [line[0] for line in table("predict", model, test)]
    done = run("eval", model, test, "--json")
    result = json.loads(done.out)
    names = [own["label"] for own in result["labels"]]
    wanted = precision_recall_fscore_support(golds, answers, labels=names, zero_division=0)
    for key, values in zip(("precision", "recall", "f1", "support"), wanted, strict=True):
        assert [own[key] for own in result["labels"]] == pytest.approx(values)
    assert result["macro_f1"] == pytest.approx(wanted[2].mean())
    assert 0.4 < result["accuracy"] == pytest.approx(np.mean(np.array(golds) == answers))
    assert result["unknown_labels"] == golds.count("c5") and "counted as errors" in done.err
    assert ["label", "precision", "recall", "f1", "support"] in table("eval", model, test)


def test_valid_reports_what_eval_gives_and_changes_nothing(tmp_path, model):
    data, test = (write(tmp_path / str(seed), as_libsvm(make_documents(300, seed=seed))) for seed in (1, 2))
    plain = train("classifier", data, model)
    history = report("train", "classifier", data, "-o", model, "--valid", test)["history"]
    assert model.read_bytes() == plain
    assert history[-1]["valid_accuracy"] == report("eval", model, test)["accuracy"]


def test_answers_in_every_style(reviews, tmp_path):
    lines = b"so GREAT\n\nawful zebra\n"
    assert run("predict", reviews, "-", stdin=lines).out == "good\n\nbad\n"
    first = json.loads(run("predict", reviews, "-", "-n", 5, "--json", stdin=lines).out.split("\n")[0])
    assert first["labels"] == ["good", "bad"] and first["scores"][0] > first["scores"][1]
    tickets = write(tmp_path / "in.csv", 'id,body\n7,"great, really"\n8,awful\n')
    run("predict", reviews, tickets, "--text-column", "body", "--id-column", "id", "--scores", "-o", tmp_path / "o.csv")
    rows = [line.split(",")[:2] for line in (tmp_path / "o.csv").read_text().splitlines()]
    assert rows == [["id", "label"], ["7", "good"], ["8", "bad"]]
    assert [own["top"] for own in report("inspect", reviews, "-n", 1)["labels"]] == [["great"], ["awful"]]


def test_a_table_gives_the_model_of_labelled_lines(reviews, tmp_path, model):
    rows = (line.removeprefix("__label__").split(" ", 1) for line in REVIEWS.splitlines())
    data = write(tmp_path / "t.csv", "review,verdict\r\n" + "".join(f'"{text}",{label}\r\n' for label, text in rows))
    train("classifier", data, model, "--text-column", "review", "--label-column", "verdict")
    assert learnt(model) == learnt(reviews)


def test_a_pipe_is_answered_line_by_line(reviews, tmp_path, model):
    with conversation("predict", reviews, "-") as ask:
        assert [ask(line, 1) for line in ("great\n", "awful tea\n", "\n")] == ["good\n", "bad\n", "\n"]
    train("classifier", write(tmp_path / "data", "+1 1:1\n-1 2:1\n"), model)
    with conversation("predict", model, "-") as ask:
        assert [ask(line, 1) for line in ("0\n", "0 2:1\n", "0 1:1 9:1\n")][1:] == ["-1\n", "+1\n"]


@pytest.mark.release_build
def test_prediction_needs_constant_memory(reviews, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (48 << 20, 48 << 20))

    data = write(tmp_path / "many", "great tea and a great cake\nan awful tea, and so cold\n" * 1_500_000)
    assert run("predict", reviews, data, "-j", 1, preexec_fn=limit).out == "good\nbad\n" * 1_500_000


def test_from_keeps_what_was_learnt_and_adds_more(reviews, tmp_path, model):
    model.write_bytes(reviews.read_bytes())
    more = write(tmp_path / "more", "__label__spam win money\n__label__good lovely\n__label__bad nasty\n")
    train("classifier", more, model, "--from", model)
    assert run("predict", model, "-", stdin=b"great\nawful\nmoney\nlovely\n").out == "good\nbad\nspam\ngood\n"
    assert report("inspect", model)["options"]["from"].startswith("digest:")
    train("classifier", write(tmp_path / "a", "a 1:1\nb 5:1\n"), tmp_path / "first")
    train("classifier", write(tmp_path / "b", "c 3:1\na 9:1\nb 7:1\n"), model, "--from", tmp_path / "first")
    assert run("predict", model, "-", stdin=b"0 1:2\n0 5:2\n0 3:2\n0 9:2\n").out == "a\nb\nc\na\n"


def test_from_keeps_english_stop_words(tmp_path, model):
    data, first = write(tmp_path / "data", "__label__a the tea\n__label__b the pie\n"), tmp_path / "first"
    train("classifier", data, first, "--stop-words", "english", "--ngrams", 1)
    given = train("classifier", data, model, "--from", first, "--stop-words", "english")
    assert train("classifier", data, model, "--from", first) == given
    assert table("export", model, "vocabulary") == [["tea"], ["pie"]]


def test_rows_with_no_label_or_several_are_counted(tmp_path, model):
    data = write(tmp_path / "data", "__label__a __label__b both\nnone\n__label__c other\n")
    said = run("train", "classifier", data, "-o", model).err
    assert "skipped 1 row with no label" in said and "1 row with several labels" in said
    assert set(table("predict", model, "-", "-n", 2, stdin=b"both\n")[0][::2]) == {"a", "b"}
    assert report("eval", model, data)["accuracy"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("just words\nand more\n", "has no labels"),
        ("1,2\n3,4\n", "--label-column"),
        ("__label__x one\n__label__x two\n", 'only one label, "x"'),
        ("1 1:0\n2 2:0\n", "all zeros"),
        ("1 1:1e30\n2 2:1\n", "scale the data down"),
        ("".join(f"{label} 1:1\n" for label in range(65_536)), "the limit is 65535"),
    ],
    ids=range(6),
)
def test_data_that_cannot_be_learnt(text, message, tmp_path, model):
    assert message in run("train", "classifier", write(tmp_path / "data", text), "-o", model, status=3).err
    assert not model.exists()


def test_a_column_of_labels_never_shifts_the_features(tmp_path, model):
    data, flag = write(tmp_path / "data.csv", "1,5,0\n2,0,5\n"), ("--label-column", 1)
    train("classifier", data, model, *flag)
    assert run("predict", model, data, *flag).out == run("predict", model, "-", stdin=b"5,0\n0,5\n").out == "1\n2\n"
    assert run("predict", model, data).out == "1\n2\n"
    assert "--label-column" in run("predict", model, "-", *flag, stdin=b"5,0\n0,5\n", status=3).err


def test_a_model_of_another_kind_is_no_start(small_model, reviews, model):
    data = reviews.with_suffix(".txt")
    assert (
        "kind classifier, not mf" in run("train", "classifier", data, "-o", model, "--from", small_model, status=3).err
    )


def test_a1a(model):
    train("classifier", need(SHARED / "data/libsvm/a1a"), model)
    assert report("eval", model, SHARED / "data/libsvm/a1a.t.gz")["accuracy"] >= 0.835


def test_the_example_of_the_parameter_table():
    assert run(program=[BUILD / "example_segmenter"]).out == "the dog saw my cat\n"
