"""A model and a checkpoint of each kind, and embeddings, as release 0.2.0 wrote them. These files never change."""

import shutil
from functools import partial

import numpy as np
import pytest
from helpers import ROOT, report, run
from safetensors import safe_open
from safetensors.numpy import load_file

RELEASED = ROOT / "tests/cli/released"

RATINGS = "".join(f"u{i % 7},i{i % 11},{i * i % 5 + 1}\n" for i in range(60))
LOG = "user,item,timestamp\n" + "".join(f"u{i % 9},i{i * i % 13},{1700000000 + 9000 * i}\n" for i in range(70))
TABLE = "width,height,colour\n" + "".join(
    f"{i % 7},{i * i % 11 if i % 9 else ''},{('red', 'green', 'blue')[i % 3]}\n" for i in range(40)
)
TEXTS = "__label__drink Green tea, please!\n__label__food An apple pie\n__label__drink Café au lait\n" * 4
SENTENCES = "Ann B-PER\nleft O\nNew B-LOC\nYork I-LOC\n\nBob B-PER\nsaw O\nRome B-LOC\n\n" * 3

# The training data, the words after `train`, a command, and its input.
CASES = {
    "mf": (RATINGS, "mf -k 2", "predict", "u1,i2\nu3,i9\n"),
    "mf-implicit": (RATINGS, "mf -k 2 --implicit", "predict", "u1,i2\nu3,i9\n"),
    "recommender": (LOG, "recommender", "recommend --user u1 -n 2", LOG),
    "kmeans": (TABLE, "kmeans -k 3", "predict --scores", "width,height,colour\n1,,red\n6,9,blue\n"),
    "classifier": (TEXTS, "classifier", "predict --probabilities", "Some tea?\napple\n"),
    "tagger": (SENTENCES, "tagger", "predict", "Bob left Rome\n"),
    "rfn": (TABLE, "rfn -k 2", "transform", "width,height,colour\n1,,red\n6,9,blue\n"),
}
ANSWERS = {
    "mf": "u1 i2 3.322453 u3 i9 3.071787",
    "mf-implicit": "u1 i2 0.6102881 u3 i9 0.5393334",
    "recommender": "u1 i3 0.3066579 u1 i12 0.236411",
    "kmeans": "0 1.243154 2 1.959785",
    "classifier": "drink 0.7810198 food 0.7059946",
    "tagger": "Bob B-PER left O Rome B-LOC",
    "rfn": "0 3.04027963 2.09558177 0",
}


def words_and_numbers(text, number=float):
    def parse(word):
        try:
            return number(float(word))
        except ValueError:
            return word

    return [parse(word) for word in text.split()]


@pytest.mark.parametrize("name", CASES)
def test_a_model_opens_whole_and_answers_as_it_did(name):
    path, (command, *flags), question = RELEASED / f"{name}-2.rowfit", CASES[name][2].split(), CASES[name][3]
    answer = run(command, path, "-", *flags, stdin=question.encode()).out
    assert words_and_numbers(answer) == words_and_numbers(ANSWERS[name], partial(pytest.approx, rel=1e-4))
    with safe_open(path, "numpy") as file:
        assert file.metadata()["format_version"] == "2"
    stored = {tensor.removesuffix(".bytes").removesuffix(".offsets") for tensor in load_file(path)}
    assert set(report("inspect", path)["tensors"]) == stored - {"_xxh128"}


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_resumes_to_the_released_model(name, model, tmp_path):
    data, words = CASES[name][:2]
    checkpoint, released = shutil.copy(RELEASED / f"{name}-2.checkpoint", tmp_path), RELEASED / f"{name}-2.rowfit"
    done = report("train", *words.split(), "-", "-o", model, "--checkpoint", checkpoint, stdin=data.encode())
    assert done["resumed_from"] > 0
    if name == "rfn":  # Its last bits depend on the BLAS.
        assert np.allclose(load_file(model)["weights"], load_file(released)["weights"], atol=1e-3)
    else:
        assert model.read_bytes() == released.read_bytes()


def test_embeddings_expand_to_their_rows(tmp_path):
    run("export", RELEASED / "embeddings-2.matrix", "-o", tmp_path / "rows.npy")
    assert np.load(tmp_path / "rows.npy").tolist() == [[1, 2, 3, 4], [3, 4, 0, 0]]
