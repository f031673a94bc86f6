"""Models that earlier releases wrote. These files never change."""

import numpy as np
import pytest
from helpers import ROOT, report, table
from safetensors.numpy import load_file

RELEASED = ROOT / "tests/cli/released"
QUESTIONS = {
    "mf-1": (b"ann,tea\nbob,pie\n", [2.825618, 2.036241]),
    "kmeans-dense-1": (b"width,height\n8,9\n1,1\n", [0.3307348, 0.2057824]),
    "kmeans-sparse-1": (b"0 90:1\n0 2:1\n", [0.9870874, 0.973249]),
    "kmeans-text-1": (b"Green tea!\napple pie\n", [0.7864811, 0.7864811]),
}


@pytest.mark.parametrize("path", sorted(RELEASED.iterdir()), ids=lambda path: path.stem)
def test_a_released_model_opens_whole_and_answers_as_it_did(path):
    question, answers = QUESTIONS[path.stem]
    got = [
        float(row[-1]) for row in table("predict", path, "-", *["--scores"] * ("kmeans" in path.stem), stdin=question)
    ]
    assert np.allclose(got, answers, rtol=1e-5)
    stored = {name.removesuffix(".bytes").removesuffix(".offsets") for name in load_file(path)} - {"_xxh128"}
    assert set(report("inspect", path)["tensors"]) == stored
