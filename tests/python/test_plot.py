import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import rowfit


@pytest.fixture(autouse=True)
def closing():
    yield
    plt.close("all")


def test_learning_curves(ratings):
    model = rowfit.MatrixFactorization(2, epochs=4).fit(ratings, valid=ratings[:50])
    drawn = {line.get_label(): list(line.get_ydata()) for line in rowfit.plot.learning_curves(model).axes[0].lines}
    assert drawn == {name: [step[name] for step in model.history_] for name in ("train_rmse", "valid_rmse")}


def test_users_text_is_no_formula():
    classifier = rowfit.PerceptronClassifier().fit(["tea", "pie"] * 3, [r"$\bad$", "b"] * 3)
    figure = rowfit.plot.top_features(classifier, 1)
    figure.savefig(io.BytesIO())
    assert [axes.get_yticklabels()[0].get_text() for axes in figure.axes] == ["tea", "pie"]


def test_filters(blobs):
    rfn = rowfit.RFN(5).fit(blobs[0])
    sheet, second = rowfit.plot.filters(rfn, (3, 4)).axes[0].images[0].get_array(), rfn.components_[1]
    assert np.allclose(sheet[1:4, 6:10].ravel(), second / abs(second).max())
    with pytest.raises(ValueError, match="shape"):
        rowfit.plot.filters(rfn)


def test_confusion_matrices(blobs, sentences):
    rows, labels = blobs
    axes = rowfit.plot.confusion_matrix(rowfit.PerceptronClassifier().fit(rows, labels), rows, (labels + 1) % 3).axes[0]
    assert axes.images[0].get_array().argmax(axis=1).tolist() == [2, 0, 1]
    axes = rowfit.plot.confusion_matrix(rowfit.Tagger().fit(*sentences), *sentences).axes[0]
    assert np.array_equal(axes.images[0].get_array(), np.eye(4))


def test_a_confusion_matrix_needs_one_true_label_for_each_row(blobs, sentences):
    rows, labels = blobs
    lists = [[f"class {label}", "any"] for label in labels]
    with pytest.raises(ValueError, match="multi-label"):
        rowfit.plot.confusion_matrix(rowfit.PerceptronClassifier().fit(rows, lists), rows, lists)
    with pytest.raises(ValueError, match="give y"):
        rowfit.plot.confusion_matrix(rowfit.Tagger().fit(*sentences), sentences[0])


def test_the_confusion_matrix_of_a_tagger_on_a_frame(sentences):
    tokens = [(at, *pair) for at, own in enumerate(zip(*sentences, strict=True)) for pair in zip(*own, strict=True)]
    frame = pd.DataFrame(tokens, columns=["sentence", "word", "tag"])
    axes = rowfit.plot.confusion_matrix(rowfit.Tagger().fit(frame), frame).axes[0]
    assert np.array_equal(axes.images[0].get_array(), np.eye(4))


@pytest.mark.parametrize("clusters", [1, 3, 40])
def test_a_map_of_clusters(clusters):
    topics = np.arange(400) % clusters
    rows = np.random.default_rng(0).normal(size=(40, 8))[topics]
    fitted = rowfit.KMeans(clusters).fit(rows, texts=[f"of topic{topic}" for topic in topics])
    axes = rowfit.plot.cluster_map(fitted).axes[0]
    assert len(axes.collections[0].get_offsets()) == len(axes.texts) == clusters
    for label in axes.texts:
        cluster, words = label.get_text().split(": ")
        assert words == f"topic{topics[fitted.labels_ == int(cluster)][0]}"


def test_a_crowded_map_numbers_every_disc():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    fitted = rowfit.KMeans(60).fit(rows.repeat(2, axis=0), texts=[f"{'long' * 9}{row // 2}" for row in range(120)])
    labels = rowfit.plot.cluster_map(fitted).axes[0].texts
    assert sorted(int(label.get_text().split(":")[0]) for label in labels) == list(range(60))
    boxes = [label.get_window_extent() for label in labels]
    worded = [box for label, box in zip(labels, boxes, strict=True) if ":" in label.get_text()]
    assert 0 < len(worded) < 60 and all(box.count_overlaps(boxes) == 1 for box in worded)
