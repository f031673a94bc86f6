"""k-means with --device cuda: on a GPU if there is one, and on the simulator."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse
from helpers import kill_after, report, run, train_kind
from kmeans_cases import CASES, prepare
from networks import require, save

bytes_of = partial(train_kind, "kmeans")


@pytest.fixture(params=["cuda", "simulator"])
def on_gpu(request, monkeypatch):
    return ("--device", require(request.param, monkeypatch))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0].__name__}-{case[3]}-{case[5]}")
def test_the_model_is_that_of_the_cpu(case, on_gpu, tmp_path, model):
    data, *flags = prepare(case, tmp_path)
    assert bytes_of(data, model, *flags, *on_gpu) == bytes_of(data, model, *flags)


@pytest.mark.parametrize("memory", [(), ("--max-memory", "12M")])
def test_rows_that_it_has_no_room_for_are_sent_in_each_pass(memory, monkeypatch, tmp_path, model):
    """With their halves the rows take 22 MB, and 15 MB are left. Under the limit they come from disk."""
    data = save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(9001, 400)))
    flags, device = ("-k", 5, "--max-iter", 2, *memory), require("simulator", monkeypatch)
    sent = bytes_of(data, model, *flags, "--device", device, env={"SIMULATED_GPU_MIB": "83"})
    assert sent == bytes_of(data, model, *flags)


def test_processes_give_the_same_model(mpich, on_gpu, tmp_path, model):
    data, *flags = prepare(CASES[0], tmp_path)
    mpich.plain(3, "train", "kmeans", data, *flags, "-o", model, *on_gpu)
    assert model.read_bytes() == bytes_of(data, model, *flags)


def test_a_checkpoint_resumes_on_the_other_device(on_gpu, tmp_path, model):
    data = save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(300, 8)))
    flags = ("-k", 9, "--restarts", 12)
    saving = ("train", "kmeans", data, *flags, "-o", model, "--checkpoint", tmp_path / "saved")
    saving += ("--checkpoint-every", 0)
    straight = bytes_of(data, model, *flags)
    for first, second in (on_gpu, ()), ((), on_gpu):
        kill_after(3, *saving, *first)
        assert report(*saving, *second)["resumed_from"] >= 2 and model.read_bytes() == straight


def test_sparse_rows_are_refused(on_gpu, tmp_path, model):
    scipy.sparse.save_npz(tmp_path / "rows.npz", scipy.sparse.identity(50, format="csr"))
    said = run("train", "kmeans", tmp_path / "rows.npz", "-k", 3, "-o", model, *on_gpu, status=2).err
    assert "k-means on a GPU needs dense rows, and these are sparse; leave out --device" in said
    mixed = tmp_path / "rows.csv"
    mixed.write_text("age,note\n" + "".join(f"{i},a note on word{i % 9} and more\n" for i in range(60)))
    words = ("train", "kmeans", mixed, "--text-column", "note", "--columns", "age", "-k", 3, "-o", model)
    assert "columns of text or categories make these sparse" in run(*words, *on_gpu, status=2).err


@pytest.mark.parametrize(
    "flags, cause",
    [(("--device", "cuda", "--method", "tree"), "tree runs only on the CPU"), (("--device", "gpu"), "cpu, cuda or")],
)
def test_wrong_options_are_refused(flags, cause, tmp_path, model):
    data = save(tmp_path / "rows.npy", np.eye(9))
    assert cause in run("train", "kmeans", data, "-k", 3, "-o", model, *flags, status=2).err
