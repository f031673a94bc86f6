"""Rows that half precision cannot tell apart, and others on which k-means must give a GPU and the CPU one model."""

import numpy as np


def normal(rng, rows, columns):
    return rng.normal(size=(rows, columns))


def lattice(rng, rows, columns):
    """Exact ties, equal rows and rows of zeros."""
    return rng.integers(-1, 2, (rows, columns)) * (rng.random((rows, 1)) < 0.9)


def nearly_tied(rng, rows, columns):
    """The ties of the lattice, broken in the last bits."""
    return lattice(rng, rows, columns) + 1e-7 * normal(rng, rows, columns)


def far_groups(rng, rows, columns):
    return 1e4 * normal(rng, 3, columns)[rng.integers(0, 3, rows)] + 1e5 + normal(rng, rows, columns)


def many_scales(rng, rows, columns):
    return normal(rng, rows, columns) * np.logspace(-42, 15, columns) * np.logspace(-8, 0, rows)[:, None]


def tiny(rng, rows, columns):
    return normal(rng, rows, columns) * np.logspace(-40, -14, rows)[:, None]


# Each is what makes the rows, their shape and type, the clusters, and more flags.
SHAPES = [
    (normal, (700, 37), "f4", 131, ()),
    (normal, (1500, 16), "f2", 1029, ("--init", "random")),
    (normal, (300, 100), "f4", 1, ()),
    (normal, (500, 48), "f4", 7, ("--holdout", 0.2, "--restarts", 2)),
    (lattice, (600, 5), "f4", 170, ("--init", "random")),
    (nearly_tied, (600, 19), "f4", 140, ()),
    (far_groups, (400, 33), "f4", 30, ()),
    (many_scales, (400, 20), "f4", 22, ()),
    (tiny, (400, 20), "f4", 22, ("--init", "random")),
]
CASES = [(*shape, metric) for shape in SHAPES for metric in ("euclidean", "cosine")]


def prepare(case, folder):
    """Saves the rows, and returns the words that follow `rowfit train kmeans`."""
    make, shape, kind, clusters, flags, metric = case
    data = folder / "rows.npy"
    np.save(data, make(np.random.default_rng(3), *shape).astype(kind))
    return [data, "-k", clusters, "--metric", metric, "--no-standardize", "--max-iter", 4, "-q", *flags]
