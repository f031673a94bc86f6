"""The parameters for counts: against a pipeline, saved and loaded, and in single requests."""

import numpy as np
import pytest
import rowfit
import scipy.sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning")
STEPS = {"normalize_total": 100.0, "log1p": True, "standardize": True}
each_model = pytest.mark.parametrize(
    "estimator, method",
    [
        (rowfit.KMeans(4, n_init=1), "transform"),
        (rowfit.SphericalKMeans(4), "transform"),
        (rowfit.PerceptronClassifier(epochs=2), "decision_function"),
        (rowfit.RFN(4, epochs=5, batch=100), "transform"),
    ],
    ids=["euclidean", "cosine", "classifier", "rfn"],
)
each_form = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])


def cells(seed):
    """Column 0 is high enough to be centred. Later cells have an empty row, and a gene that training lacks."""
    rng, labels = np.random.default_rng(seed), np.arange(300) % 4
    rates = np.random.default_rng(0).gamma(0.3, 1, (4, 60))
    counts = rng.poisson(rates[labels] * rng.uniform(0.5, 2, (300, 1))).astype(np.float32)
    counts[:, 0] += 20
    counts[:, 7] = seed > 1
    counts[3] *= seed == 1
    return counts, labels


@each_model
@each_form
def test_the_parameters_are_a_pipeline(estimator, method, form):
    (X, y), later = cells(1), cells(2)[0]
    log = FunctionTransformer(lambda rows: np.log1p(100 * rows))
    pipeline = make_pipeline(Normalizer("l1"), log, StandardScaler(), clone(estimator)).fit(X.astype(float), y)
    wanted = getattr(pipeline, method)(later.astype(float))
    found = getattr(clone(estimator).set_params(**STEPS).fit(form(X), y), method)(form(later))
    np.testing.assert_allclose(found, wanted, atol=1e-3 * abs(wanted).max())


@each_model
@each_form
@pytest.mark.parametrize("steps", [STEPS, {"normalize_total": "median"}, {"log1p": True}, {"standardize": True}])
def test_a_loaded_model_and_a_row_alone_give_the_batchs_answer(estimator, method, form, steps, tmp_path):
    (X, y), later = cells(1), cells(2)[0]
    fitted = clone(estimator).set_params(**steps).fit(form(X), y)
    fitted.save(tmp_path / "model")
    loaded = rowfit.load(tmp_path / "model")
    whole = getattr(fitted, method)(form(later))
    assert np.array_equal(getattr(clone(loaded).fit(form(X), y), method)(form(later)), whole)
    for rows in (later, scipy.sparse.csr_array(later)):
        assert np.array_equal(getattr(loaded, method)(rows), whole)
        assert np.array_equal(
            np.concatenate([getattr(loaded, method)(rows[at : at + 1]) for at in range(40)]), whole[:40]
        )
    assert loaded._model.predictors._idle and np.array_equal(later, cells(2)[0])


def test_errors_name_the_parameter_and_the_row():
    X, _ = cells(1)
    with pytest.raises(ValueError, match="normalize_total must be median or a number"):
        rowfit.RFN(2, normalize_total=True).fit(X)
    fitted = rowfit.RFN(2, epochs=1, log1p=True).fit(X)
    X[2, 1] = -1
    for rows, number in ((X, 3), (X[1:3], 2), (X[2:3], 1)):
        with pytest.raises(ValueError, match=f"row {number} has a negative value, but log1p=True"):
            fitted.transform(rows)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@parametrize_with_checks(
    [rowfit.RFN(3, log1p=True, standardize=True), rowfit.KMeans(standardize=True)],
    expected_failed_checks=lambda estimator: (
        {"check_positive_only_tag_during_fit": "it wants scikit-learn's own wording"}
        if estimator.log1p
        else {
            f"check_sample_weight_equivalence_on_{form}_data": "other seeds are drawn" for form in ("dense", "sparse")
        }
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
