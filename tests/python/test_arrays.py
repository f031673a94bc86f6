"""What the estimators take, and that they train what the command does."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import rowfit
import scipy.sparse
from helpers import run, table


def saved(estimator, folder):
    estimator.save(folder / "python.rowfit")
    return (folder / "python.rowfit").read_bytes()


def trained(kind, data, *flags):
    run("train", kind, data, "-o", data.with_name("command.rowfit"), *flags)
    return data.with_name("command.rowfit").read_bytes()


def wide(rows):
    sparse = scipy.sparse.csr_array(rows)
    sparse.indices, sparse.indptr = sparse.indices.astype(np.int64), sparse.indptr.astype(np.int64)
    return sparse


DENSE = [np.asarray, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, lambda rows: rows.repeat(2, axis=1)[:, ::2]]
DENSE += [lambda rows, kind=kind: rows.astype(kind) for kind in ("f8", "f2", ">f4", "i1", "i8", object)]
SPARSE = [wide, scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_matrix, scipy.sparse.lil_array]
MODELS = [
    (rowfit.KMeans(3, n_init=2, random_state=5), "kmeans -k 3 --metric euclidean --restarts 2 --seed 5"),
    (rowfit.SphericalKMeans(3, holdout=0.1), "kmeans -k 3 --holdout 0.1"),
    (rowfit.RFN(4, epochs=3, dropout=0.1), "rfn -k 4 --epochs 3 --dropout 0.1"),
]


@pytest.mark.parametrize("estimator, command", MODELS)
def test_every_form_of_a_matrix_gives_the_commands_model(estimator, command, blobs, tmp_path):
    rows, (kind, *flags) = blobs[0].round() + 0, command.split()
    np.save(tmp_path / "x.npy", rows)
    scipy.sparse.save_npz(tmp_path / "x.npz", scipy.sparse.csr_matrix(rows))
    for path, forms in ((tmp_path / "x.npy", DENSE), (tmp_path / "x.npz", SPARSE)):
        expected = trained(kind, path, *flags)
        for data in (path, str(path), rowfit.read_matrix(path), *(form(rows) for form in forms)):
            assert saved(estimator.fit(data), tmp_path) == expected


def test_a_frame_is_a_table(blobs, tmp_path):
    frame = pd.DataFrame(blobs[0], columns=list("abcdefghijkl"))
    labels = np.array(["red", "green", "blue"])[blobs[1]]
    frame.assign(label=labels).to_csv(path := tmp_path / "x.csv", index=False)
    classifier = rowfit.PerceptronClassifier().fit(frame, labels)
    assert saved(classifier, tmp_path) == trained("classifier", path, "--label-column", "label")
    assert classifier.predict(frame).tolist() == [
        row[-1] for row in table("predict", tmp_path / "python.rowfit", path, "--label-column", "label")
    ]
    scores = frame.to_numpy() @ classifier.coef_.T + classifier.intercept_
    assert np.allclose(classifier.decision_function(frame), scores, atol=1e-3)
    assert classifier.top_features(1)[2][0][0] in "abcd"


def test_documents_are_lines(tmp_path):
    texts, labels = ["Green tea, hot!", "apple pie", "black tea", "cherry pie é"] * 3, ["drink", "food"] * 6
    path = tmp_path / "x.txt"
    path.write_text("".join(f"__label__{label} {text}\n" for text, label in zip(texts, labels, strict=True)))
    classifier = rowfit.PerceptronClassifier(ngrams=2).fit(pd.Series(texts), labels)
    assert saved(classifier, tmp_path) == trained("classifier", path, "--ngrams", 2)
    assert classifier.predict(["some pie", "TEA"]).tolist() == ["food", "drink"]
    assert "tea" not in rowfit.SphericalKMeans(2, stop_words=["tea"]).fit(texts).vocabulary_


@pytest.mark.parametrize("is_sorted", [False, True])
def test_threads_number_ids_and_words_as_a_file_does(is_sorted, tmp_path):
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(10**7, 140_000, replace=False), 10**4)
    frame = pd.DataFrame({"user": (users - 500) << 40, "item": [f"i{item}" for item in items], "rating": items % 5})
    frame = frame.sort_values("user") if is_sorted else frame
    frame.to_csv(path := tmp_path / "r.csv", index=False)
    model = rowfit.MatrixFactorization(2, epochs=1, n_jobs=3).fit(frame)
    assert saved(model, tmp_path) == trained("mf", path, "-k", 2, "--epochs", 1)
    texts = [f"u{user} i{item}" for user, item in zip(users[:13_000], items, strict=False)]
    (path := tmp_path / "x.txt").write_text("\n".join(texts))
    model = rowfit.SphericalKMeans(2, max_iter=1, n_jobs=3).fit(texts)
    assert saved(model, tmp_path) == trained("kmeans", path, "-k", 2, "--max-iter", 1)


@pytest.mark.parametrize("implicit", [False, True])
def test_ratings_give_the_commands_model_and_lists(implicit, ratings, tmp_path):
    ratings.to_csv(path := tmp_path / "r.csv", index=False)
    expected = trained("mf", path, "-k", 4, *["--implicit"] * implicit)
    model = rowfit.MatrixFactorization(4, implicit=implicit)
    for data in ([path], [ratings.iloc[:, :2], ratings.rating], [ratings.to_numpy()], [ratings.iloc[:, ::-1]]):
        assert saved(model.fit(*data), tmp_path) == expected
    lines = table("recommend", tmp_path / "python.rowfit", path, "-n", 3)
    lists = model.recommend(n=3)
    assert {(user, item) for user in lists for item, _ in lists[user]} == {(int(row[0]), row[1]) for row in lines}
    assert model.recommend(107, 3) == lists[107]
    assert not {item for item, _ in lists[107]} & set(ratings[ratings.userId == 107].title)
    factors = model.item_factors_ / np.linalg.norm(model.item_factors_, axis=1, keepdims=True)
    assert model.similar_items(model.items_[0], 1)[0][1] == pytest.approx(np.sort(factors @ factors[0])[-2], 1e-5)


def test_predictions_and_new_users(ratings):
    model = rowfit.MatrixFactorization(4, epochs=50).fit(ratings)
    assert model.score(ratings) == pytest.approx(-np.sqrt(np.mean((model.predict(ratings) - ratings.rating) ** 2)))
    newcomer = ratings[ratings.userId == 100].assign(userId=7)
    assert int(model.recommend(seen=newcomer, n=1)[7][0][0].split()[1]) % 2 == 0
    counts = scipy.sparse.coo_array((ratings.rating, (ratings.userId, pd.factorize(ratings.title)[0])))
    assert sorted(rowfit.MatrixFactorization(4, implicit=True).fit(counts).items_) == list(range(30))


def test_sentences_give_the_commands_model(sentences, tmp_path):
    lines = ("".join(f"{word} {tag}\n" for word, tag in zip(*own, strict=True)) for own in zip(*sentences, strict=True))
    (path := tmp_path / "x.conll").write_text("\n".join(lines))
    tagger = rowfit.Tagger().fit(*sentences)
    assert saved(tagger, tmp_path) == trained("tagger", path)
    assert tagger.predict([[], *sentences[0]]) == [[], *sentences[1]]
    assert tagger.predict(path) == rowfit.read_sentences(path).tags == sentences[1]


def test_feature_dictionaries_survive_a_file(sentences, tmp_path):
    def describe(word):
        return {"bias": 1.0, "title": word.istitle(), f"lower={word.lower()}": True, "ends": {"two": word[-2:]}}

    described = [[describe(word) for word in words] for words in sentences[0]]
    rowfit.Tagger().fit(described, sentences[1]).save(tmp_path / "model")
    shuffled = [[{"unseen": "x", **dict(reversed(token.items()))} for token in tokens] for tokens in described]
    assert rowfit.load(tmp_path / "model").predict(shuffled) == sentences[1]


def test_partial_fit_meets_new_labels(blobs):
    rows, labels = blobs
    classifier = rowfit.PerceptronClassifier().partial_fit(rows[labels > 0], labels[labels > 0])
    for _ in range(3):
        classifier.partial_fit(rows, labels)
    assert classifier.classes_.tolist() == [0, 1, 2] and classifier.score(rows, labels) > 0.9


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, wide])
def test_float32_rows_are_not_copied(form):
    rows = form(np.random.default_rng(0).random((2000, 500), np.float32))
    estimator = rowfit.KMeans(2, max_iter=1)
    tracemalloc.start()
    estimator.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 500


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("damage", ["far", "negative", "short", "nan", "starts"])
@pytest.mark.parametrize("estimator", [rowfit.KMeans(2), rowfit.MatrixFactorization(2)])
def test_malformed_sparse_arrays_raise(form, damage, estimator):
    sparse = scipy.sparse.csr_array(np.arange(1.0, 21).reshape(5, 4)).asformat(form)
    indices, starts = (sparse.col, sparse.row) if form == "coo" else (sparse.indices, sparse.indptr)
    if damage == "short":
        sparse.data = sparse.data[:3].copy()
    else:
        array, value = {
            "far": (indices, 10**9),
            "negative": (indices, -1),
            "nan": (sparse.data, np.nan),
            "starts": (starts, 10**9),
        }[damage]
        array[2] = value
    with pytest.raises(ValueError):
        estimator.fit(sparse)


@pytest.mark.parametrize(
    "exception, message, work",
    [
        (FileNotFoundError, "absent", lambda: rowfit.KMeans().fit("absent.csv")),
        (FileNotFoundError, "absent", lambda: rowfit.load("absent")),
        (ValueError, "epochs", lambda: rowfit.RFN(epochs=-2).fit(np.eye(3))),
        (ValueError, "relu", lambda: rowfit.RFN(activation="cube").fit(np.eye(3))),
        (ValueError, "inf", lambda: rowfit.KMeans(1).fit([[1e300], [0]])),
        (ValueError, "missing", lambda: rowfit.MatrixFactorization().fit([["a", "b", 1]]).predict([["a", None]])),
        (ValueError, "not a string", lambda: rowfit.SphericalKMeans().fit(["tea", np.nan])),
        (ValueError, "a tag for each", lambda: rowfit.Tagger().fit([["a", "b"]], [["X"]])),
        (FileNotFoundError, r"as \[text\]", lambda: rowfit.KMeans(1).fit(["tea", "pie"]).predict("green tea")),
        (FileNotFoundError, "text.split", lambda: rowfit.Tagger().fit([["tea", "is"]], [["N", "V"]]).predict("tea is")),
        (TypeError, "list of its tokens", lambda: rowfit.Tagger().fit(["a b"], ["X Y"])),
        (TypeError, "separator", lambda: rowfit.read_matrix("x", sep=",")),
        (FloatingPointError, "diverged", lambda: rowfit.RFN(9, direction="gradient", learning_rate=9).fit(np.eye(9))),
        (MemoryError, "needs", lambda: rowfit.Parameters(2**31, 60000)),
    ],
)
def test_failures_are_fitting_exceptions(exception, message, work):
    with pytest.raises(exception, match=message):
        work()


def test_a_warning_names_the_callers_line():
    with pytest.warns(rowfit.RowfitWarning, match="repeated pair") as caught:
        rowfit.MatrixFactorization().fit([["a", "b", 1], ["a", "b", 2]])
    assert caught[0].filename == __file__
