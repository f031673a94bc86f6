"""An RFN's large batches, which are summed in slices, alone and on several processes."""

import numpy as np
import pytest
import scipy.sparse
from helpers import report, run
from jobs import assert_as_plain
from networks import save, train
from rfn_formulas import PLAIN, assert_close, encode, fit, flags_of

ROWS, COLUMNS = 5003, 24


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """With 3,000 columns or 1,400 units, a slice has at most 1,400 or 3,000 rows."""
    folder, draw = tmp_path_factory.mktemp("rows"), np.random.default_rng(3)
    wide = np.maximum(draw.normal(size=(ROWS, 5)), 0) @ draw.normal(size=(5, 3000)) + draw.normal(size=(ROWS, 3000))
    save(folder / "wide.npy", wide)
    thin = wide[:, :COLUMNS] * (draw.random((ROWS, COLUMNS)) < 0.3)
    thin[:, 0] = 100 + wide[:, 0]
    scipy.sparse.save_npz(folder / "thin.npz", scipy.sparse.csr_matrix(thin.astype(np.float32)))
    for name, part in {"part-0": thin[:4000], "part-1": thin[4000:4001], "part-2": thin[4001:]}.items():
        np.savetxt(folder / name, part, "%.3f", ",")
    return folder


@pytest.mark.release_build
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"batch": 2600, "normalize": "rms", "momentum": 0.5},
        {"normalize": "none", "activation": "sigmoid"},
        {"direction": "gradient", "learning_rate": 0.01},
    ],
)
def test_slices_match_the_formulas(files, tmp_path, model, changes):
    rows, options = np.load(files / "wide.npy").astype(float), PLAIN | changes
    weights = np.load(save(tmp_path / "w.npy", np.random.default_rng(2).normal(0, 0.1, (7, 3000)))).astype(float)
    start = ("--init", tmp_path / "w.npy", "--init-psi", save(tmp_path / "psi.npy", np.full(3000, 0.5)))
    tensors = train(files / "wide.npy", model, *flags_of(options), *start, "--no-shuffle")
    weights, psi = fit(rows, weights, np.full(3000, 0.5), options)
    assert_close(tensors["weights"], weights, 3e-4)
    assert_close(tensors["psi"], psi, 1e-3)
    run("transform", model, files / "wide.npy", "-o", tmp_path / "codes.npy")
    assert_close(np.load(tmp_path / "codes.npy"), encode(rows - rows.mean(axis=0), weights, psi, options)[0], 2e-3)


@pytest.mark.parametrize(
    ("name", "flags", "counts"),
    [
        ("wide.npy", "-k 5 --batch 0", (2, 3, 5)),
        ("wide.npy", "-k 5 --batch 2600 --dropout 0.2 --noise gaussian --noise-rate 0.1", (3,)),
        ("wide.npy", "-k 5 --standardize", (2,)),
        ("thin.npz", "-k 1400 --batch 0 --noise-rate 0.1", (3,)),
        ("thin.npz", "-k 40 --batch 30 --momentum 0.3", (2,)),
        ("part-%d", "-k 1400 --batch 0", (3,)),
    ],
)
def test_any_count_of_processes_gives_the_same_bytes(mpich, files, model, name, flags, counts):
    assert_as_plain(mpich, counts, model, "rfn", files / name, "--epochs", 2, *flags.split())


def test_processes_without_rows_validate_too(mpich, tmp_path, model):
    path = save(tmp_path / "few.npy", np.random.default_rng(4).normal(size=(3, 4)))
    words = ("train", "rfn", path, "-k", 2, "--epochs", 2, "--valid", path, "-o", model)
    alone, wanted = report(*words)["history"][-1], model.read_bytes()
    done = mpich.plain(5, *words)
    assert model.read_bytes() == wanted and f"valid_rmse {alone['valid_rmse']:.6g}"[:-1] in done.err


@pytest.mark.release_build
def test_runs_of_sorted_rows_cost_no_accuracy(tmp_path, model):
    """So many rows are shuffled in runs. The order of the file must matter little."""
    draw = np.random.default_rng(5)
    kinds = np.sort(draw.integers(0, 8, 400_000))
    rows = draw.normal(size=(8, 12))[kinds] + draw.normal(0, 0.3, (len(kinds), 12))
    errors = []
    for own in (rows, draw.permutation(rows)):
        train(save(tmp_path / "rows.npy", own), model, "-k", 8)
        errors.append(report("eval", model, tmp_path / "rows.npy")["rmse"])
    assert errors[0] < 1.05 * errors[1] < 0.4
