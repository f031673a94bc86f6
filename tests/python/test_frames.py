"""A file and its data frame give one model."""

import pandas as pd
import pytest
import rowfit
from helpers import train_kind
from test_table_columns import tickets


def saved(estimator, tmp_path):
    estimator.save(tmp_path / "python.rowfit")
    return (tmp_path / "python.rowfit").read_bytes()


@pytest.fixture
def model(tmp_path):
    return tmp_path / "command.rowfit"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "t.csv").write_text(tickets(400, 0, "plan").replace(",p1,", ",,"))
    frame = pd.read_csv(tmp_path / "t.csv")
    frame.loc[::7, "amount"] = None
    frame.assign(order_id=frame.index + 9, time=1_700_000_000 + frame.index % 50).to_csv(
        tmp_path / "t.csv", index=False
    )
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (rowfit.SphericalKMeans(3), ("kmeans", "-k", 3)),
        (rowfit.KMeans(3), ("kmeans", "-k", 3, "--metric", "euclidean")),
        (rowfit.RFN(2, epochs=2), ("rfn", "-k", 2, "--epochs", 2)),
    ],
)
def test_a_mixed_table(estimator, words, path, tmp_path, model):
    assert saved(estimator.fit(pd.read_csv(path)), tmp_path) == train_kind(words[0], path, model, *words[1:])


def test_labels_from_y_or_a_column(path, tmp_path, model):
    frame, expected = pd.read_csv(path), train_kind("classifier", path, model, "--label-column", "team")
    classifier = rowfit.PerceptronClassifier().fit(frame.drop(columns="team"), frame.team)
    assert saved(classifier, tmp_path) == expected
    assert (
        saved(rowfit.PerceptronClassifier().fit(rowfit.read_matrix(frame, label_column="team")), tmp_path) == expected
    )
    assert rowfit.load(model).score(frame[frame.columns[::-1]], frame.team) == classifier.score(path) > 0.95


@pytest.mark.filterwarnings("ignore:.*skipped 1 row")
@pytest.mark.parametrize(
    "text",
    [
        "asin,reviewerID,overall\nB1,R1,3\nB2,R1,4\nB2,,1\nB1,R2,5\n",
        "p,q,r\n1,7,3\n2,7,4\n1,8,\n2,8,1\n",
        "user,item,rating\n1.0,7,3\n,7,4\n2.0,8,1\n",
        "userId,10,11,12\n1,5,,2\n2,,3,1\n",
    ],
)
def test_ratings(text, tmp_path, model):
    (path := tmp_path / "r.csv").write_text(text)
    fitted = rowfit.MatrixFactorization(2).fit(pd.read_csv(path))
    assert saved(fitted, tmp_path) == train_kind("mf", path, model, "-k", 2)


def test_a_pivot_has_its_users_in_its_index():
    rows = pd.DataFrame({"userId": [7, 7, 8, 9], "movieId": [10, 11, 11, 12], "rating": [5, 1, 3, 4]})
    fitted = rowfit.MatrixFactorization(2).fit(rows.pivot(index="userId", columns="movieId", values="rating"))
    assert (fitted.users_.tolist(), fitted.items_.tolist()) == ([7, 8, 9], [10, 11, 12])


def test_sentences(tmp_path, model):
    (path := tmp_path / "s.csv").write_text('Sentence #,Word,Tag\nS1,Ann,B-PER\n,",",O\nS2,We,O\n,ran,O\n')
    tagger = rowfit.Tagger().fit(frame := pd.read_csv(path))
    assert saved(tagger, tmp_path) == train_kind("tagger", path, model)
    assert tagger.predict(frame) == [["B-PER", "O"], ["O", "O"]]
