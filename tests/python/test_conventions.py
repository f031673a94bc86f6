"""The estimators among scikit-learn's tools."""

import pickle
import warnings

import numpy as np
import pytest
import rowfit
from rowfit._options import read_options
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


def expected_failures(estimator):
    reason = (
        "a weight is one longer step" if type(estimator) is rowfit.PerceptronClassifier else "other seeds are drawn"
    )
    forms = () if type(estimator) is rowfit.RFN else ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in forms}


@pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning", "ignore::RuntimeWarning")
@parametrize_with_checks(
    [rowfit.KMeans(), rowfit.SphericalKMeans(), rowfit.PerceptronClassifier(), rowfit.RFN(3)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=["MatrixFactorization", "KMeans", "SphericalKMeans", "PerceptronClassifier", "Tagger", "RFN"])
def task(request, blobs, ratings, sentences):
    data = {"MatrixFactorization": (ratings, None), "Tagger": sentences}.get(request.param, blobs)
    return getattr(rowfit, request.param)(), *data


def answers(estimator, X):
    return np.concatenate([np.ravel(row) for row in (getattr(estimator, "predict", None) or estimator.transform)(X)])


def test_copies_answer_alike(task, tmp_path):
    estimator, X, y = task
    with pytest.raises(NotFittedError):
        answers(estimator, X)
    expected = answers(estimator.fit(X, y), X)
    estimator.save(tmp_path / "model")
    loaded = rowfit.load(tmp_path / "model")
    assert type(loaded) is type(estimator) and loaded.options_ == estimator.options_
    for copy in (pickle.loads(pickle.dumps(estimator)), loaded, clone(estimator).fit(X, y), clone(loaded).fit(X, y)):
        assert np.array_equal(answers(copy, X), expected)
    assert [step["step"] for step in estimator.history_] == list(range(1, estimator.n_iter_ + 1))


def test_parameters_are_the_librarys_options_with_its_defaults(task):
    estimator = task[0]
    tables = [estimator._table, *["feature"] * hasattr(estimator, "ngrams")]
    renamed = {"clusters": "n_clusters", "restarts": "n_init", "units": "n_components", "seed": "random_state"}
    parameters = estimator.get_params()
    options = {renamed.get(name, name): value for table in tables for name, value in read_options(table).items()}
    of_classifiers = (
        {"calibrate", "multi_label", "label_separator", "balance"} if type(estimator) is rowfit.Tagger else set()
    )
    for name in options.keys() - {"from", "metric", "weight", "n_clusters"} - of_classifiers:
        assert parameters[name] == options[name], name


def test_a_search_over_a_pipeline(blobs):
    pipeline = make_pipeline(rowfit.RFN(), rowfit.PerceptronClassifier())
    search = GridSearchCV(pipeline, {"rfn__n_components": [1, 6]}, cv=3, error_score="raise").fit(*blobs)
    assert search.best_params_ == {"rfn__n_components": 6} and search.best_score_ > 0.9


def test_searches_over_ratings_and_sentences(ratings, sentences):
    folds = KFold(3, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rowfit.RowfitWarning)
        search = GridSearchCV(rowfit.MatrixFactorization(4), {"epochs": [1, 40]}, cv=folds, error_score="raise")
        assert search.fit(ratings).best_params_ == {"epochs": 40}
    search = GridSearchCV(rowfit.Tagger(), {"epochs": [5, 10]}, cv=folds, error_score="raise")
    assert search.fit(*sentences).best_score_ == 1
