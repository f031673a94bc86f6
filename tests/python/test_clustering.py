"""What the clusterers add for embeddings."""

import numpy as np
import pandas as pd
import pytest
import rowfit
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

pytestmark = pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning")
X, TOPICS = make_blobs(400, 40, centers=4, random_state=0)
TEXTS = [f"this row is about topic{topic}" for topic in TOPICS]


@pytest.mark.parametrize("kind", [rowfit.KMeans, rowfit.SphericalKMeans])
@pytest.mark.parametrize("options", [{}, {"max_iter": 1}, {"holdout": 0.3}, {"method": "tree"}, {"n_init": 3}])
@pytest.mark.parametrize("rows", [X, [*TEXTS, "unknown"]], ids=["vectors", "documents"])
def test_labels_are_those_of_predict(kind, options, rows):
    fitted = kind(4 if rows is not X else 40, **options).fit(rows)
    assert (fitted.labels_ == fitted.predict(rows)).all()
    if kind is rowfit.KMeans:
        assert fitted.inertia_ == pytest.approx(-fitted.score(rows), rel=1e-5, abs=1e-9)


def test_a_large_tree_has_the_labels_of_predict():
    rows = np.random.default_rng(0).normal(size=(5000, 8))
    fitted = rowfit.KMeans(1100, method="tree").fit(rows)
    assert (fitted.labels_ == fitted.predict(rows)).all() and fitted.cluster_sizes_.sum() == len(rows)


def test_weights_as_in_scikit_learn():
    weights = np.random.default_rng(0).integers(5, size=len(X)) / 7
    ours = rowfit.KMeans(9, init=X[:9]).fit(X, sample_weight=weights)
    theirs = KMeans(9, init=X[:9], tol=0).fit(X, sample_weight=weights)
    assert (ours.labels_ == theirs.labels_).all() and ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-4)


def test_several_counts_of_clusters():
    fitted = rowfit.KMeans([2, 4, 8]).fit(X)
    assert fitted.n_clusters_ == 4 == max(fitted.trials_, key=lambda trial: trial["silhouette"])["clusters"]
    assert (fitted.labels_ == rowfit.KMeans(4).fit_predict(X)).all() and fitted.cluster_sizes_.tolist() == [100] * 4
    assert not hasattr(fitted.set_params(n_clusters=3).fit(X), "trials_")


def test_halves():
    halves = X.astype(np.float16)
    ours, wanted = (rowfit.KMeans(20).fit(rows) for rows in (np.asfortranarray(halves), halves.astype(np.float32)))
    assert (ours.cluster_centers_ == wanted.cluster_centers_).all() and (ours.predict(halves) == wanted.labels_).all()


def test_texts(tmp_path):
    fitted = rowfit.KMeans(4).fit(X, texts=TEXTS)
    for top, examples in zip(fitted.top_features(1), fitted.examples(), strict=True):
        assert len(examples) == 3 and all(TEXTS[row] == text and text.endswith(top[0][0]) for text, row in examples)
    fitted.save(tmp_path / "model")
    of_frame = rowfit.KMeans(4).fit(pd.DataFrame({"text": TEXTS, "embedding": list(X)}))
    for other in (rowfit.load(tmp_path / "model"), of_frame):
        assert other.examples() == fitted.examples() and other.top_features() == fitted.top_features()
        assert (other.predict(X) == fitted.labels_).all()
    weighted = rowfit.KMeans(4).fit(X, sample_weight=np.arange(len(X)) % 2, texts=TEXTS)
    assert all(row % 2 for examples in weighted.examples() for _, row in examples)
    with pytest.raises(ValueError, match="no examples"):
        rowfit.KMeans(4).fit(X).examples()


def test_examples_of_documents_are_kept_only_on_request():
    plain = rowfit.SphericalKMeans(4).fit(TEXTS)
    with pytest.raises(ValueError, match=r"fit\(texts, texts=texts\)"):
        plain.examples()
    fitted = rowfit.SphericalKMeans(4).fit(TEXTS, texts=TEXTS)
    assert (fitted.labels_ == plain.labels_).all()
    for cluster, examples in enumerate(fitted.examples()):
        assert examples and all(TEXTS[row] == text and fitted.labels_[row] == cluster for text, row in examples)


def test_the_device_reaches_the_library():
    with pytest.raises(ValueError, match="must be cpu, cuda or cuda:N, not tpu"):
        rowfit.KMeans(2, device="tpu").fit(np.eye(4))
