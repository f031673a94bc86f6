"""What the CUDA back end asks of a GPU, as tests/gpu/simulator sees it."""

import re

import numpy as np
import pytest
import scipy.sparse
from helpers import run
from networks import require, save, train
from rfn_formulas import assert_close, make_rows


@pytest.fixture
def on_gpu(monkeypatch):
    return ("--device", require("simulator", monkeypatch))


def store(rows, storage, folder):
    if storage == "dense":
        return save(folder / "rows.npy", rows)
    scipy.sparse.save_npz(folder / "rows.npz", scipy.sparse.csr_matrix(rows))
    return folder / "rows.npz"


@pytest.mark.parametrize("storage", ["dense", "sparse"])
@pytest.mark.parametrize("units", [5, 40])
def test_updates_never_leave_it_idle(storage, units, on_gpu, tmp_path, model):
    def tasks_and_idle_times(rows):
        data = store(make_rows(rows, 25, filled=1), storage, tmp_path)
        words = ("train", "rfn", data, "-o", model, "-k", units, "--epochs", 2, "--batch", 20, "--normalize", "none")
        said = run(*words, *on_gpu, env={"SIMULATED_GPU_REPORT": "1"}).err
        return map(int, re.search(r"ran (\d+) tasks and was idle (\d+) times", said).groups())

    (few_tasks, few_waits), (tasks, waits) = tasks_and_idle_times(100), tasks_and_idle_times(1000)
    assert tasks > 5 * few_tasks and waits == few_waits


@pytest.mark.parametrize("batch", [500, 3000])
def test_rows_that_it_has_no_room_for_are_sent_by_the_batch(batch, on_gpu, tmp_path, model, monkeypatch):
    """The 29 MB of rows are over half of what is left beside the stages."""
    data, flags = save(tmp_path / "rows.npy", make_rows(9000, 800)), ("-k", 4, "--epochs", 1, "--batch", batch)
    on_cpu, kept = train(data, model, *flags), train(data, model, *flags, *on_gpu)
    monkeypatch.setenv("SIMULATED_GPU_MIB", "110")
    sent = train(data, model, *flags, *on_gpu)
    assert np.array_equal(sent["weights"], kept["weights"])
    assert_close(sent["weights"], on_cpu["weights"], 1e-3)


def test_a_batch_that_it_has_no_room_for_is_refused(on_gpu, tmp_path, model):
    words = ("train", "rfn", save(tmp_path / "rows.npy", make_rows(9000, 800)), "-o", model, "--batch", 0, *on_gpu)
    assert "take a smaller batch" in run(*words, env={"SIMULATED_GPU_MIB": "80"}, status=1).err


def test_a_failed_factor_ends_the_training_as_on_the_cpu(on_gpu, tmp_path, model):
    data = save(tmp_path / "rows.npy", 1000 * make_rows(200, 25))
    words = ("train", "rfn", data, "-o", model, "-q", "--batch", 20, "--direction", "gradient", "--learning-rate", 1)
    said = run(*words, *on_gpu, status=1).err
    assert "not positive definite" in said and said == run(*words, status=1).err and not model.exists()
