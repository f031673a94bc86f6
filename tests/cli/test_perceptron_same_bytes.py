"""One classifier and one tagger, byte for byte, whatever trains them."""

from pathlib import Path

import pytest
from cpus import SCALAR, each_kernel_set, running
from helpers import kill_after, report, run
from jobs import assert_as_plain, outcome
from perceptrons import as_columns, as_libsvm, as_text, make_documents, make_sentences, train, write
from safetensors.numpy import load_file

RELEASED = Path(__file__).with_name("released")
MAKERS = {
    "text": lambda size: ("classifier", as_text(make_documents(size, labels=37))),
    "libsvm": lambda size: ("classifier", as_libsvm(make_documents(size, labels=3))),
    "conll": lambda size: ("tagger", as_columns(make_sentences(size // 4, types=9))),
}


def make(name, size, folder):
    kind, text = MAKERS[name](size)
    return kind, write(folder / f"{name}-{size}", text)


@pytest.fixture(scope="module", params=MAKERS)
def few(request, tmp_path_factory):
    return make(request.param, 300, tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module", params=MAKERS)
def many(request, tmp_path_factory):
    return make(request.param, 6000, tmp_path_factory.mktemp("data"))


def test_threads(many, model):
    flags = ("--batch", 1500 if many[0] == "classifier" else 100, "--epochs", 3, "--holdout", 0.1)
    assert len({train(*many, model, *flags, "-j", n) for n in (1, 2, 7)}) == 1
    assert len({run("predict", model, many[1], "-j", n).out for n in (1, 7)}) == 1
    assert model.read_bytes() != train(*many, model, *flags, "--seed", 1)


@pytest.mark.parametrize("min_count", [1, 3])
def test_threads_that_prepare_and_calibrate(min_count, model, tmp_path):
    """So much text that threads share its runs of words, the sums of its features and the fit of its softmax."""
    data = make("text", 20000, tmp_path)
    flags = ("--ngrams", 3, "--char-ngrams", "2-4", "--min-count", min_count, "--epochs", 1)
    assert len({train(*data, model, *flags, "-j", n) for n in (1, 2, 5)}) == 1


@each_kernel_set
def test_kernel_sets(few, model, kernels):
    _, own = running(kernels)
    assert train(*few, model, "--epochs", 3, **own) == train(*few, model, "--epochs", 3, **SCALAR)
    words = ("predict", model, few[1], *(("-n", 3) if few[0] == "classifier" else ()))
    assert run(*words, **own).out == run(*words, **SCALAR).out


def test_processes(few, mpich, model, tmp_path):
    kind, data = few
    _, valid = make(data.name.split("-")[0], 40, tmp_path)
    train(kind, valid, tmp_path / "first")
    flags = ("--epochs", 2, "--batch", 25, "--holdout", 0.2, "--valid", valid, "--from", tmp_path / "first")
    assert_as_plain(mpich, (2, 3), model, kind, data, *flags)


def test_processes_with_threads(many, openmpi, model):
    assert_as_plain(openmpi, (2,), model, *many, "--epochs", 2, "--batch", 1000, threads=2)


def test_more_processes_than_sentences(mpich, model, tmp_path):
    assert_as_plain(mpich, (3,), model, "tagger", write(tmp_path / "data", "a I-X\nb O\nc B-Y\n"), "--epochs", 2)


@pytest.mark.parametrize(("types", "clip"), [(5, 10858), (9, 10858), (20, 10858), (9, 1000), (150, 1000)])
def test_16_bit_weights_learn_as_floats(types, clip, model, tmp_path):
    """With three templates, they may grow to 10922 less the clip. Without a clip they are floats from the start."""
    data, valid = (write(tmp_path / f"{size}", as_columns(make_sentences(size, types, size))) for size in (200, 20))
    features = write(tmp_path / "features", "bias\nword[0]\ncolumn2[0]\n")
    words = ("tagger", data, "--features", features, "--valid", valid, "--margin", 300, "--batch", 5, "--epochs", 3)
    steps, floats = outcome(run, model, *words, "--clip", 0)[1]["steps"], load_file(model)
    assert outcome(run, model, *words, "--clip", clip)[1]["steps"] == steps
    wholes = load_file(model)
    assert all(wholes[name].tobytes() == floats[name].tobytes() for name in floats.keys() - {"_xxh128"})
    assert (abs(floats["transitions"]).max() > 10922 - clip) == (clip > 1000)


def test_processes_outgrow_16_bit_weights_together(mpich, model, tmp_path):
    data, features = write(tmp_path / "data", as_columns(make_sentences(200, 9))), write(tmp_path / "t", "word[0]\n")
    flags = ("--features", features, "--clip", 32767 - 64, "--margin", 300, "--epochs", 3)
    assert_as_plain(mpich, (3,), model, "tagger", data, *flags)
    assert abs(load_file(model)["transitions"]).max() > 64


def test_kill_and_resume(few, model, tmp_path):
    checkpoint, flags = tmp_path / "checkpoint", ("--epochs", 130, "--holdout", 0.1)
    words = ("train", *few, "-o", model, *flags, "--checkpoint", checkpoint)
    kill_after(4, *words, "--checkpoint-every", 0)
    assert "--margin was" in run(*words, "--margin", 0.5, status=3).err
    swapped = write(
        tmp_path / "other",
        few[1].read_text().replace("c1 ", "c2 ", 1).replace("\n1 ", "\n2 ", 1).replace("p1", "p2", 1),
    )
    assert "other data" in run("train", few[0], swapped, *words[3:], status=3).err
    assert report(*words, "-j", 2)["resumed_from"] >= 3 and not checkpoint.exists()
    assert model.read_bytes() == train(*few, tmp_path / "straight", *flags)


@pytest.mark.parametrize(
    ("kind", "text", "question", "answer"),
    [
        ("classifier", "__label__a red tea\n__label__b blue tea\n", "blue\nred\n", "b\na\n"),
        ("tagger", "New B-X\nYork I-X\nis O\n", "is New York\n", "is\tO\nNew\tB-X\nYork\tI-X\n\n"),
    ],
)
def test_released_files(kind, text, question, answer, model, tmp_path):
    assert run("predict", RELEASED / f"{kind}-1.rowfit", "-", stdin=question.encode()).out == answer
    checkpoint = write(tmp_path / "checkpoint", (RELEASED / f"{kind}-1.checkpoint").read_bytes())
    words = ("train", kind, write(tmp_path / "data", text), "-o", model, "--epochs", 500, "--checkpoint", checkpoint)
    assert report(*words)["resumed_from"] > 0
    got, expected = load_file(model), load_file(RELEASED / f"{kind}-1.rowfit")
    for name in expected.keys() - {"_xxh128", "unicode_version.bytes", "unicode_version.offsets"}:
        assert got[name].tobytes() == expected[name].tobytes()


def test_going_on_from_a_model_resumes_and_ignores_threads(many, model, tmp_path):
    _, start = make(many[1].name.split("-")[0], 60, tmp_path)
    train(many[0], start, tmp_path / "first")
    flags = ("--from", tmp_path / "first", "--epochs", 100, "--holdout", 0.8, "--batch", 600)
    words = ("train", *many, "-o", model, *flags, "--checkpoint", tmp_path / "checkpoint")
    kill_after(2, *words, "--checkpoint-every", 0)
    assert report(*words, "-j", 3)["resumed_from"] > 0
    assert model.read_bytes() == train(*many, tmp_path / "straight", *flags, "-j", 1)
