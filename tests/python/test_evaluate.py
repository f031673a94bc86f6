"""Each estimator's `evaluate` against `rowfit eval --json`."""

import pytest
import rowfit
from helpers import report
from perceptrons import as_columns, as_text, make_documents, make_sentences
from sklearn.metrics import normalized_mutual_info_score

DOCUMENTS = as_text(make_documents(40))
CASES = {
    "mf": (rowfit.MatrixFactorization(2), "ann tea 5\nann pie 2\nbob tea 4\n"),
    "kmeans": (rowfit.SphericalKMeans(3), DOCUMENTS),
    "classifier": (rowfit.PerceptronClassifier(), DOCUMENTS),
    "tagger": (rowfit.Tagger(), as_columns(make_sentences(20))),
    "rfn": (rowfit.RFN(2, epochs=2), "1,2,0\n2,1,1\n8,9,0\n9,7,3\n"),
}


@pytest.mark.parametrize("kind", CASES)
def test_the_keys_and_values_are_the_commands(kind, tmp_path):
    (estimator, text), data, model = CASES[kind], tmp_path / "data", tmp_path / "model"
    data.write_text(text)
    estimator.fit(data).save(model)
    own, printed = estimator.evaluate(data), report("eval", model, data)
    assert list(own.pop("labels", ())) == [score["label"] for score in printed.pop("labels", ())]
    assert own.pop("confusions", []) == printed.pop("confusions", [])
    assert own == pytest.approx(printed)


def test_clusters_against_given_labels(blobs):
    rows, labels = blobs
    clusters = rowfit.KMeans(4).fit(rows)
    assert clusters.evaluate(rows, labels)["nmi"] == pytest.approx(
        normalized_mutual_info_score(labels, clusters.labels_)
    )
    assert "nmi" not in clusters.evaluate(rows)
