"""A rectified factor network in double precision, straight from its formulas, and the cases to compare with it."""

import json

import numpy as np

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
# Each is the rows, columns and units, and the options that differ from PLAIN.
CASES = [
    ((101, 30, 7), {"batch": 17, "normalize": "rms", "max_norm": 0.8, "psi_max": 1.5}),
    ((101, 90, 40), {"batch": 21, "momentum": 0.5, "l1": 0.001, "l2": 0.1, "learning_rate": 0.1, "cooling": 0.6}),
    ((101, 20, 45), {"batch": 30, "activation": "leaky", "threshold": 0.2}),
    ((101, 20, 45), {"batch": 500, "activation": "linear", "normalize": "none"}),
    ((40, 20, 45), {"direction": "gradient", "learning_rate": 0.02, "threshold": 0.01}),
]
GOLDEN_CASES = [
    ".", "batch24", "batch24-overcomplete", "decay-momentum", "gradient", "leaky", "overcomplete", "psi-floor",
    "sigmoid", "tanh", "unnormalized",
]  # fmt: skip


def golden_options(folder):
    """Those with which librfn made the results in that folder."""
    given = json.loads((folder / "options.json").read_text())
    fraction = (given["batch"] or 96) / 96
    return {name: given[name] for name in given.keys() & PLAIN.keys()} | {
        "learning_rate": given["eta_w"] * fraction,
        "psi_rate": given["eta_psi"] * fraction,
        "direction": "newton" if given["newton"] else "gradient",
        "threshold": given["theta"],
        "init": folder / "W0.npy",
        "init_psi": folder / "Psi0.npy",
    }


def flags_of(options):
    return [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]


def make_rows(rows, columns, filled=0.4, seed=1):
    """Far from centred, and with some structure."""
    rng = np.random.default_rng(seed)
    values = np.maximum(rng.normal(size=(rows, 4)), 0) @ rng.normal(size=(4, columns)) + rng.normal(
        2, 1, (rows, columns)
    )
    return (values * (rng.random((rows, columns)) < filled)).astype(np.float32)


def assert_close(got, wanted, tolerance=1e-4):
    error, largest = np.abs(got - wanted).max(), np.abs(wanted).max()
    assert error <= tolerance * largest, f"off by {error:.3g}, where values reach {largest:.3g}"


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
