"""Models on shared embeddings: each has the tensors of the model of the expanded matrix."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import report, run
from safetensors.numpy import load_file

ROWS, WORDS, DIM, SLOTS = 2500, 300, 21, 7

TRAININGS = {
    "kmeans": ("kmeans", "-k", 5, "--max-iter", 6),
    "kmeans, many clusters": ("kmeans", "-k", 70, "--metric", "euclidean", "--max-iter", 4, "--holdout", 0.2),
    "kmeans, standardized": ("kmeans", "-k", 4, "--standardize", "--init", "random", "--max-iter", 3),
    "classifier": ("classifier", "--epochs", 3, "--batch", 200),
    "classifier, standardized": ("classifier", "--epochs", 2, "--standardize", "--holdout", 0.2),
    "rfn": ("rfn", "-k", 6, "--epochs", 3, "--batch", 300),
    "rfn, all rows at once": ("rfn", "-k", 6, "--epochs", 3, "--batch", 0, "--standardize", "--holdout", 0.2),
}
PLAIN = [name for name in TRAININGS if "," not in name]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Lines of three topics, some with no label. `of(slots)` is their shared file and their dense one."""
    folder, rng = tmp_path_factory.mktemp("embedded"), np.random.default_rng(4)
    values = rng.normal(size=(WORDS, DIM)) + rng.normal(size=(3, DIM))[np.arange(WORDS) % 3]
    (folder / "vectors").write_text("".join(f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(values)))
    lines = []
    for row, topic in enumerate(rng.integers(3, size=ROWS)):
        words = (f"w{3 * word + topic}" for word in rng.integers(WORDS // 3 + 5, size=rng.integers(1, SLOTS + 3)))
        lines.append(f"__label__{topic} " * (row % 50 > 0) + " ".join(words) + "\n")
    (folder / "text").write_text("".join(lines))
    (folder / "labels").write_text("".join(f"{row % 3}\n" for row in range(ROWS)))

    def of(slots):
        paths = [folder / f"{slots}.{extension}" for extension in ("rowfit", "npy")]
        for path in paths:
            if not path.exists():
                run("embed", folder / "vectors", folder / "text", "--slots", slots, "-o", path)
        return paths

    def labels(name):
        return () if "rfn" in name else ("--labels", folder / "labels")

    return SimpleNamespace(of=of, shared=of(SLOTS)[0], dense=of(SLOTS)[1], labels=labels)


def train(name, path, model, *flags, runner=run):
    kind, *own = TRAININGS[name]
    runner("train", kind, path, *own, *flags, "-o", model, "-q")
    return {key: own.tobytes() for key, own in load_file(model).items() if key not in ("_xxh128", "embed_settings")}


@pytest.mark.parametrize("name", TRAININGS)
def test_the_model_is_that_of_the_dense_matrix_on_any_threads(name, data, model):
    expected = train(name, data.dense, model, *data.labels(name))
    for threads in 1, 5:
        assert train(name, data.shared, model, *data.labels(name), "-j", threads, "--valid", data.shared) == expected


@pytest.mark.parametrize("name", ["kmeans, standardized", *PLAIN])
def test_later_data_is_answered_as_the_dense_matrix_is(name, data, model):
    train(name, data.shared, model)
    commands = [("eval", *data.labels(name)), ("biclusters",) if "rfn" in name else ("predict", "--scores")]
    commands += [("transform",)] * ("classifier" not in name)
    for command, *flags in commands:
        assert run(command, model, data.shared, *flags).out == run(command, model, data.dense, *flags).out
    for slots in SLOTS - 2, SLOTS + 1:
        assert f"embed it with --slots {SLOTS}" in run("eval", model, data.of(slots)[0], status=3).err


@pytest.mark.parametrize("name", PLAIN)
def test_later_data_of_vectors_that_cannot_fit_is_refused(name, data, model, tmp_path):
    train(name, data.dense, model, *data.labels(name))
    other = tmp_path / "other.rowfit"
    run("embed", "-", data.shared.with_name("text"), "--slots", SLOTS, "-o", other, stdin=b"w0 1 2\nw1 3 4\n")
    assert "vectors of 2 values" in run("eval", model, other, status=3).err


def test_a_classifier_learns_the_labels_that_the_file_keeps(data, model, tmp_path):
    train("classifier", data.shared, model)
    assert report("eval", model, data.shared)["accuracy"] > 0.95
    shared, dense = (
        train("classifier", path, tmp_path / "later", "--from", model, *data.labels("classifier"))
        for path in data.of(SLOTS)
    )
    assert shared == dense


def test_a_model_of_sparse_numbers_takes_it_too(data, model, tmp_path):
    run("export", data.shared, "-o", tmp_path / "sparse.svm")
    train("classifier", tmp_path / "sparse.svm", model)
    assert run("predict", model, data.shared, "--scores").out == run("predict", model, data.dense, "--scores").out


def test_centroids_may_start_as_shared_embeddings(data, model, tmp_path):
    for start in "start.rowfit", "start.npy":
        run(
            "embed", data.shared.with_name("vectors"), "-", "--slots", SLOTS, "-o", tmp_path / start, stdin=b"w0\nw1 w4"
        )
    words = ("train", "kmeans", data.shared, "-o", model, "--init")
    shared, dense = (report(*words, tmp_path / start)["history"] for start in ("start.rowfit", "start.npy"))
    assert [step["objective"] for step in shared] == [step["objective"] for step in dense]


@pytest.mark.parametrize("name", PLAIN)
def test_training_fits_where_the_dense_matrix_does_not(name, data, model):
    shared, dense = data.of(60)
    kind, *flags = TRAININGS[name]
    flags += ["--max-memory", "6M", "-j", 2, "-o", model, *["--batch", 20] * (kind != "kmeans")]
    run("train", kind, shared, *flags)
    refusal = run("train", kind, dense, *flags, *data.labels(name), "--transpose", status=3)  # So not from disk.
    assert "needs" in refusal.err


@pytest.mark.parametrize("name", [name for name in TRAININGS if "standardized" in name])
def test_processes_make_the_same_model(name, data, model, mpich):
    train(name, data.shared, model)
    alone = model.read_bytes()
    train(name, data.shared, model, runner=lambda *words: mpich.launch(3, *words))
    assert model.read_bytes() == alone
