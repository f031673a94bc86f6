"""A rectified factor network in double precision, straight from its formulas; and the devices to compare with it."""

import functools
import os

import numpy as np
import pytest
from helpers import BUILD, run, train_kind
from safetensors.numpy import load_file

ACTIVATIONS = {
    "relu": np.maximum,
    "leaky": lambda z, slope: np.where(z < 0, slope * z, z),
    "sigmoid": lambda z, _: 1 / (1 + np.exp(-z)),
    "tanh": lambda z, _: np.tanh(z),
    "linear": lambda z, _: z,
}
PLAIN = {
    "epochs": 4,
    "batch": 0,
    "learning_rate": 0.3,
    "cooling": 0,
    "psi_rate": 0.2,
    "psi_min": 0.01,
    "psi_max": 0,
    "direction": "newton",
    "activation": "relu",
    "threshold": 0,
    "normalize": "std",
    "momentum": 0,
    "l1": 0,
    "l2": 0,
    "max_norm": 0,
}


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


def require(device):
    if device == "cuda" and why_no_gpu():
        pytest.skip(why_no_gpu())
    return device


def flags_of(options):
    return [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]


def train(data, model, *flags, **options):
    """The tensors of the model."""
    train_kind("rfn", data, model, *flags, **options)
    return load_file(model)


def save(path, array):
    np.save(path, np.asarray(array, dtype=np.float32))
    return path


def assert_close(got, wanted, share=1e-4):
    assert np.abs(got - wanted).max() <= share * np.abs(wanted).max()


def encode(rows, weights, psi, options):
    """The codes of centred rows, their scales, and the posterior covariance."""
    sigma = np.linalg.inv(np.eye(len(weights)) + weights / psi @ weights.T)
    codes = ACTIVATIONS[options["activation"]](rows @ (sigma @ weights / psi).T, options["threshold"])
    spread = {"std": codes.var(axis=0), "rms": (codes**2).mean(axis=0), "none": 1 - 1.01e-6}[options["normalize"]]
    return codes / np.sqrt(spread + 1.01e-6), sigma


def fit(data, weights, psi, options):
    centred, velocity = data - data.mean(axis=0), 0
    batches = np.array_split(centred, -(-len(data) // (options["batch"] or len(data))))
    updates = batches * options["epochs"]
    for index, rows in enumerate(updates):
        pace = min(1, (1 - index / len(updates)) / (options["cooling"] or 1e-9))
        codes, sigma = encode(rows, weights, psi, options)
        cross, moments = codes.T @ rows / len(rows), codes.T @ codes / len(rows) + sigma
        errors = (rows**2).mean(axis=0) + 1e-6 + (weights * (moments @ weights - 2 * cross)).sum(axis=0)
        newton = options["direction"] == "newton"
        aim = np.linalg.solve(moments, cross) - weights if newton else cross - moments @ weights
        velocity = options["momentum"] * velocity + aim - options["l2"] * weights
        weights = weights + pace * options["learning_rate"] * velocity
        weights = weights - np.clip(weights, -pace * options["l1"], pace * options["l1"])
        if options["max_norm"]:
            weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True) / options["max_norm"], 1)
        psi = np.clip(
            psi + pace * options["psi_rate"] * (errors - psi), options["psi_min"], options["psi_max"] or np.inf
        )
    return weights, psi
