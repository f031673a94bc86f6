"""Models and checkpoints in format version 1, as release 0.1.0 wrote them. These files never change.

Those of the perceptrons and of the RFN are checked beside those models' own tests."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, report, run, table
from safetensors.numpy import load_file

RELEASED = ROOT / "tests/cli/released"
QUESTIONS = {
    "mf-1": (b"ann,tea\nbob,pie\n", [2.825618, 2.036241]),
    "mf-implicit-1": (b"ann,tea\nbob,pie\n", [0.276593, 0.08313269]),
    "kmeans-dense-1": (b"width,height\n8,9\n1,1\n", [0.3307348, 0.2057824]),
    "kmeans-sparse-1": (b"0 90:1\n0 2:1\n", [0.9870874, 0.973249]),
    "kmeans-text-1": (b"Green tea!\napple pie\n", [0.7864811, 0.7864811]),
}


def released(suffix):
    return sorted(path for kind in ("mf", "kmeans") for path in RELEASED.glob(f"{kind}*-1{suffix}"))


@pytest.mark.parametrize("path", released(".rowfit"), ids=lambda path: path.stem)
def test_a_released_model_opens_whole_and_answers_as_it_did(path):
    question, answers = QUESTIONS[path.stem]
    got = [
        float(row[-1]) for row in table("predict", path, "-", *["--scores"] * ("kmeans" in path.stem), stdin=question)
    ]
    assert np.allclose(got, answers, rtol=1e-5)
    stored = {name.removesuffix(".bytes").removesuffix(".offsets") for name in load_file(path)} - {"_xxh128"}
    assert set(report("inspect", path)["tensors"]) == stored


# The ratings are not grouped by user.
TRAININGS = {
    "mf-1": ("".join(f"u{i % 7},i{i % 11},{i * i % 5 + 1}\n" for i in range(60)), ("mf", "-k", 2, "--epochs", 500)),
    "kmeans-1": ("".join(f"{i % 7},{i * i % 11}\n" for i in range(1, 40)), ("kmeans", "-k", 3, "--restarts", 200)),
}
TRAININGS |= {
    f"mf-{flag}-1": (TRAININGS["mf-1"][0], (*TRAININGS["mf-1"][1], "--" + flag)) for flag in ("implicit", "tune")
}
DENSE = "".join(f"{user},{item},{(user * item + user // 7) % 5 + 1}\n" for user in range(600) for item in range(500))
TRAININGS["mf-dense-1"] = (DENSE, ("mf", "-k", 1))
DEFAULTS_THEN = {"mf-dense-1": ("--epochs", 20, "--l2", 0.06), "kmeans-1": ("--metric", "cosine")}


@pytest.mark.parametrize("path", released(".checkpoint"), ids=lambda path: path.stem)
def test_a_released_checkpoint_resumes_to_the_same_model(path, model, tmp_path):
    text, flags = TRAININGS[path.stem]
    words = ("train", *flags, "-", "-o", model, "-q")
    run(*words, *DEFAULTS_THEN.get(path.stem, ()), stdin=text.encode())
    expected = model.read_bytes()
    checkpoint = shutil.copy(path, tmp_path)
    assert report(*words, "--checkpoint", checkpoint, stdin=text.encode())["resumed_from"] > 0
    assert model.read_bytes() == expected


def test_a_checkpoint_keeps_its_defaults_however_often_it_is_resumed(model, tmp_path):
    checkpoint = shutil.copy(RELEASED / "mf-dense-1.checkpoint", tmp_path)
    words = ("train", "mf", "-", "-k", 1)
    assert report(*words, "-o", model, stdin=DENSE.encode())["steps"] < 20
    words += ("--checkpoint", checkpoint, "--checkpoint-every", 0)
    run(*words, "-o", "/dev/full", stdin=DENSE.encode(), status=1)
    last = report(*words, "-o", model, stdin=DENSE.encode())
    assert (last["resumed_from"], last["steps"]) == (19, 20)
