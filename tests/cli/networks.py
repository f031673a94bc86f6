"""Training rectified factor networks, on the devices that are present."""

import functools
import os

import numpy as np
import pytest
from helpers import BUILD, need, run, train_kind
from safetensors.numpy import load_file


def excuse_of(done, has_module):
    """Why a run on a GPU could not be made, or None if it succeeded. Any other end, such as a crash, is a fault."""
    if done.returncode == 0:
        return None
    excuses = ["no NVIDIA driver is installed", "no CUDA-capable device is detected"]
    excuses += [] if has_module else ["the CUDA module does not load"]
    assert done.returncode == 1 and any(excuse in done.err for excuse in excuses), (done.returncode, done.err)
    return done.err.splitlines()[-1]


@functools.cache
def why_no_gpu():
    done = run("train", "rfn", "-", "-o", os.devnull, "-k", 1, "--device", "cuda", stdin=b"1,2\n3,5\n", status=None)
    return excuse_of(done, (BUILD / "librowfit-cuda.so").exists())


def require(device, monkeypatch):
    """The name to give --device. The simulator is a module that the loader finds before the real one."""
    if device == "simulator":
        if not (BUILD / "librowfit-cuda.so").exists():
            pytest.skip("this build has no CUDA module")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(need(BUILD / "simulator")), prepend=":")
        return "cuda"
    if device == "cuda" and why_no_gpu():
        pytest.skip(why_no_gpu())
    return device


def train(data, model, *flags, **options):
    """The tensors of the model."""
    train_kind("rfn", data, model, *flags, **options)
    return load_file(model)


def save(path, array):
    np.save(path, np.asarray(array, dtype=np.float32))
    return path
