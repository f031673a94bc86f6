"""Training inside a program: its threads, its signals and its forks."""

import multiprocessing.pool
import re
import runpy
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import rowfit
from helpers import ROOT, run
from threadpoolctl import threadpool_info, threadpool_limits

ENDLESS = 10**6


@pytest.fixture
def interruptible():
    """A job in the background starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_training(blobs, interruptible):
    """The timer is a Python thread, so it fires only if training has released the GIL."""
    estimator = rowfit.RFN(3, epochs=ENDLESS)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(blobs[0])
    assert not hasattr(estimator, "history_")
    assert estimator.set_params(epochs=2).fit(blobs[0]).n_iter_ == 2


def weights(_=None):
    rows = np.random.default_rng(0).random((3000, 200), np.float32)
    return rowfit.RFN(64, epochs=1, n_jobs=2).fit(rows).components_.tobytes()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forks_and_threads_train_alike():
    expected = weights()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(weights, range(2)).get(100) == [expected] * 2
    with multiprocessing.pool.ThreadPool(3) as pool:
        assert pool.map(weights, range(3)) == [expected] * 3


def test_every_blas_keeps_its_threads():
    weights()
    with threadpool_limits(3, "blas"):
        before = threadpool_info()
        weights()
        assert threadpool_info() == before and any(own["num_threads"] == 3 for own in before)


def test_the_bar_is_only_shown_when_asked(blobs, capsys):
    rowfit.RFN(2, epochs=7).fit(blobs[0])
    assert not any(capsys.readouterr())
    rowfit.RFN(2, epochs=7, verbose=True).fit(blobs[0])
    assert "7/7" in capsys.readouterr().err


def test_the_command_needs_no_scikit_learn():
    words = [sys.executable, "-X", "importtime", "-m", "rowfit", "--version"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=ROOT / "python")
    assert done.stdout == run("--version").out and rowfit.__version__ in done.stdout and "numpy" not in done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/python/*.py")), ids=lambda path: path.stem)
def test_examples(path, tmp_path, monkeypatch, capsys):
    """Each says in a comment what it prints."""
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == re.findall("^# Prints: (.*)", path.read_text(), re.M)


def test_max_memory_limits_an_estimator(ratings, blobs):
    for estimator, data in (
        (rowfit.MatrixFactorization(4096), (ratings,)),
        (rowfit.KMeans(100), (np.tile(blobs[0], 100),)),
        (rowfit.RFN(8, epochs=1), (np.tile(blobs[0], 200),)),
    ):
        with pytest.raises(MemoryError):
            estimator.set_params(max_memory="1M").fit(*data)
        estimator.set_params(max_memory=2**30).fit(*data)


@pytest.mark.parametrize("make", [lambda **more: rowfit.KMeans(5, **more), lambda **more: rowfit.RFN(4, **more)])
def test_a_file_may_be_larger_than_max_memory(make, tmp_path):
    rows = np.random.default_rng(1).random((9000, 300), np.float32)
    np.save(tmp_path / "rows.npy", rows)
    wanted, found = make().fit(rows), make(max_memory="8M").fit(tmp_path / "rows.npy")
    assert np.array_equal(found.transform(rows[:50]), wanted.transform(rows[:50]))
    with pytest.raises(OSError, match="nowhere.*give another temp_dir"):
        make(max_memory="8M", temp_dir=tmp_path / "nowhere", holdout=0.1).fit(tmp_path / "rows.npy")
    assert np.array_equal(getattr(found, "labels_", 0), getattr(wanted, "labels_", 0))


def test_rows_go_to_disk_if_training_needs_their_memory(tmp_path):
    rows = np.random.default_rng(1).random((40_000, 96), np.float32)
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "turned.npy", np.asfortranarray(rows))
    network = rowfit.RFN(1000, epochs=1, batch=3000, max_memory="31M")
    with pytest.raises(OSError, match="temp_dir"):
        network.set_params(temp_dir=tmp_path / "nowhere").fit(tmp_path / "rows.npy")
    network.set_params(temp_dir=tmp_path).fit(tmp_path / "rows.npy")
    assert np.array_equal(network.components_, rowfit.RFN(1000, epochs=1, batch=3000).fit(rows).components_)
    with pytest.raises(MemoryError, match="ascontiguousarray"):
        network.set_params(max_memory="9M").fit(tmp_path / "turned.npy")
