"""Every reader goes on to the end of its gzip, where the checks are."""

import gzip
import io

import numpy as np
import pytest
from helpers import report, run


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


NUMBERS = np.random.default_rng(0).integers(1, 9, (4096, 16)).astype(np.float32)
FILES = {
    "ratings": b"".join(b"u%d,i%d,%d\n" % (n % 97, n, n % 5) for n in range(9000)),
    "libsvm": b"1 1:2 3:4\n" * 9000,
    "mtx": b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n",
    "npy": saved(np.save, NUMBERS),
    "conll": b"New B-LOC\nYork I-LOC\nsleeps O\n\n" * 9000,
    "word2vec": b"4096 16\n" + b"".join(b"w%d " % n + row.tobytes() + b"\n" for n, row in enumerate(NUMBERS)),
}


@pytest.mark.parametrize("kind", [*FILES, "model"])
def test_what_follows_the_last_member(kind, small_model, tmp_path):
    plain, path = FILES.get(kind) or small_model.read_bytes(), tmp_path / "data"
    path.write_bytes(plain)
    expected = report("inspect", path)
    packed = gzip.compress(plain[:50], 1) + gzip.compress(plain[50:], 1)
    path.write_bytes(packed + bytes(100_000))
    assert report("inspect", path) == expected
    wrong_length = packed[:-1] + b"\1"
    for damaged in (packed + b"\n", packed + packed[1:], packed + bytes(100_000) + packed, wrong_length):
        path.write_bytes(damaged)
        assert "the gzip data is damaged" in run("inspect", path, status=3).err


@pytest.mark.parametrize("kind, name", [("mf", "ratings"), ("kmeans", "npy")])
def test_a_job_sees_it_too(mpich, kind, name, model, tmp_path):
    path = tmp_path / "data"
    path.write_bytes(gzip.compress(FILES[name], 1) + bytes(100_000) + b"more")
    assert "the gzip data is damaged" in mpich.plain(3, "train", kind, path, "-o", model, status=3).err
