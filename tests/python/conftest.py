import ctypes
import os

import numpy as np
import pytest
from helpers import BUILD

os.environ["ROWFIT_HOME"] = str(BUILD)
os.environ["MPLBACKEND"] = "agg"


def lacks_sanitizer_runtime():
    library = BUILD / "librowfit.so"
    return library.exists() and b"__asan_init" in library.read_bytes() and not hasattr(ctypes.CDLL(None), "__asan_init")


class NeedsRuntime(pytest.Module):
    """Stands for a file of tests whose import of the library would end the process."""

    def collect(self):
        leave = pytest.fail if os.environ.get("ROWFIT_REQUIRE_ALL") else pytest.skip
        leave("a sanitized library loads only with AddressSanitizer's runtime in LD_PRELOAD, as .ci/run has it")


def pytest_pycollect_makemodule(module_path, parent):
    return NeedsRuntime.from_parent(parent, path=module_path) if lacks_sanitizer_runtime() else None


@pytest.fixture
def blobs():
    """Rows around three centres, a third of whose cells are 0, and their labels."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(150) % 3)
    rows = (6 * np.eye(3).repeat(4, axis=1)[labels] + rng.normal(size=(150, 12))) * (rng.random((150, 12)) < 0.7)
    return rows.astype(np.float32), labels


@pytest.fixture
def ratings():
    import pandas as pd

    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(40 * 30, 700, replace=False), 30)
    stars = np.where(users % 2 == items % 2, 5, 1) - rng.integers(0, 2, 700) / 2
    return pd.DataFrame({"userId": users + 100, "title": [f"film {item}" for item in items], "rating": stars})


@pytest.fixture
def sentences():
    words = [["Ann", "lives", "in", "New", "York"], ["Bob", "left", "Paris"], ["in", "Paris", "lives", "Ann"]]
    tags = [["B-PER", "O", "O", "B-LOC", "I-LOC"], ["B-PER", "O", "B-LOC"], ["O", "B-LOC", "O", "B-PER"]]
    return words * 5, tags * 5
