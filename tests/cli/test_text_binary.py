"""Binary bytes are never documents."""

import bz2

import numpy as np
import pytest
from helpers import report, run

FLOATS = np.random.default_rng(0).normal(size=2000).astype("f4").tobytes()
BINARY = {
    "floats": FLOATS,
    "floats with no NUL": FLOATS.replace(b"\0", b"\1"),
    "small bytes": bytes([1, 2, 3, 4, 5] * 20),
    "compressed": bz2.compress(FLOATS, 1),
    "zeros": bytes(100),
}


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("lines_above", [0, 200_000])
def test_anywhere_in_a_file_or_a_pipe(name, lines_above, tmp_path):
    (path := tmp_path / "data").write_bytes(data := b"green tea\n" * lines_above + BINARY[name])
    assert "binary" in run("inspect", "--as", "text", path, status=3).err
    assert "binary" in run("inspect", "--as", "text", "--format", "text", "-", stdin=data, status=3).err


def test_in_a_column_of_documents():
    data = b"id,text\n" + b"1,green tea\n" * 20 + b"2,a\0b\n"
    assert ":22: this is binary" in run("inspect", "--text-column", "text", "-", stdin=data, status=3).err


def test_other_encodings_and_stray_controls_are_text():
    lines = [
        "café à côté\x1a".encode("latin-1"),
        "привет мир".encode("cp1251"),
        b"\x1b[1ma\x1b[0m _\bb\f",
        b"a\1b\1c\1d\1e",
    ]
    assert report("inspect", "--as", "text", "-", stdin=b"\n".join(lines))["rows"] == 4
