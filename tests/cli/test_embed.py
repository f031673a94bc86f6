"""`rowfit embed`, and its file."""

import gzip
import json
import struct
import subprocess

import numpy as np
import pytest
import xxhash
from helpers import ROOT, ROWFIT, report, run, table
from safetensors.numpy import load_file

VECTORS = "tea 1 2\npie 3 4\nunused 5 6\ntart 3 4\nTea 7 8\n"
TEXT = "__label__a tea pie\n\npie what tea tea __label__b __label__a\nwhat\ntart\n"
EXPANDED = [[1, 2, 3, 4, 0, 0], [3, 4, 0, 0, 1, 2], [0, 0, 0, 0, 0, 0], [3, 4, 0, 0, 0, 0]]
RELEASED = ROOT / "tests/cli/released/embeddings-1.matrix"


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "vectors.txt").write_text(VECTORS)
    return tmp_path / "vectors.txt"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.rowfit"


def cells(*words):
    rows = map(json.loads, run("export", *words, "--json").out.splitlines())
    return [row["values"] for row in rows if row]


def test_lines_are_padded_and_cut_and_only_used_vectors_are_kept(vectors, out):
    done = run("embed", vectors, "-", "--slots", 3, "-o", out, "--json", stdin=TEXT.encode())
    got = json.loads(done.out)
    expected = {"rows": 4, "slots": 3, "dim": 2, "vectors": 2, "labels": 2, "dense_bytes": 96}
    assert got.items() >= (expected | {"tokens": 8, "unknown_share": 0.25, "lines_cut": 1, "lines_empty": 1}).items()
    assert "1 row with no known word" in done.err
    assert report("inspect", out).items() >= (expected | {"storage": "embeddings", "nnz": 10, "sum": 27}).items()
    assert cells(out) == EXPANDED
    assert table("export", out, "labels") == [["a"], ["b,a"], ['""'], ['""']]


def test_a_released_file_opens_whole_and_is_what_is_written_today(vectors, out):
    tensors = load_file(RELEASED)
    assert tensors["vectors"][tensors["ids"]].reshape(4, 6).tolist() == cells(RELEASED) == EXPANDED
    run("export", RELEASED, "-o", out)
    assert {name: tensor.tolist() for name, tensor in load_file(out).items() if name != "_xxh128"} == {
        name: tensor.tolist() for name, tensor in tensors.items() if name != "_xxh128"
    }
    run("embed", vectors, "-", "--slots", 3, "-o", out, stdin=TEXT.encode())
    today = load_file(out)
    assert today.keys() - tensors.keys() == {"embed_settings"}
    assert all(np.array_equal(today[name], tensors[name]) for name in tensors if name != "_xxh128")


@pytest.mark.parametrize("flags, second", [((), [5 / 3, 8 / 3]), (("--slots", 2), [3, 4])])
def test_the_mean_is_of_the_known_words(vectors, out, flags, second):
    run("embed", vectors, "-", "--pool", "mean", *flags, "-o", out, stdin=TEXT.encode())
    assert np.allclose(cells(out), [[2, 3], second, [0, 0], [3, 4]])


def test_tokenize_looks_again_only_for_unknown_words(vectors, out):
    words, text = ("embed", vectors, "-", "--slots", 3, "-o", out), b"Tea -- PIE,tea!\n"
    assert "--tokenize would find 1 unknown word" in run(*words, stdin=text).err
    assert cells(out) == [[7, 8, 0, 0, 0, 0]]
    assert report(*words, "--tokenize", stdin=text)["unknown_share"] == 0
    assert cells(out) == [[7, 8, 3, 4, 1, 2]]


def test_a_table_keeps_its_names_and_labels(vectors, out):
    text = b'id,text,kind\nx,"tea pie",hot\ny,tart,cold\n'
    columns = ("--text-column", "text", "--id-column", "id", "--label-column", "kind")
    run("embed", vectors, "-", *columns, "--slots", 1, "-o", out, stdin=text)
    assert table("export", out) == [["x", "1", "2", "hot"], ["y", "3", "4", "cold"]]
    assert table("export", out, "labels") == [["hot"], ["cold"]]


@pytest.mark.parametrize("extension", ["npy", "npz", "mtx", "svm", "csv"])
def test_every_format_gets_the_same_matrix(vectors, out, extension):
    exported, direct = out.with_suffix(f".{extension}"), out.with_name(f"direct.{extension}")
    run("export", RELEASED, "-o", exported)
    run("embed", vectors, "-", "--slots", 3, "-o", direct, "--json", stdin=TEXT.encode())
    flags = ("--label-column", "label") * (extension == "csv")
    assert cells(exported, *flags) == EXPANDED and direct.read_bytes() == exported.read_bytes()
    assert report("inspect", "--as", "matrix", exported, *flags)["digest"] == report("inspect", RELEASED)["digest"]


def test_it_is_read_as_any_matrix_is(vectors, out):
    piped = subprocess.check_output([ROWFIT, "embed", vectors, "-", "--slots", "3", "-o", "-"], input=TEXT.encode())
    out.write_bytes(gzip.compress(piped))
    assert cells(out, RELEASED) == 2 * EXPANDED and report("inspect", out, RELEASED)["vectors"] == 2
    assert cells(out, "--transpose") == np.transpose(EXPANDED).tolist()
    run("export", out, "-o", out.with_suffix(".npy"))
    assert cells(out, "--standardize") == cells(out.with_suffix(".npy"), "--standardize")
    assert "shared embeddings of one vector length" in run("inspect", out, out.with_suffix(".npy"), status=3).err
    assert "shared embeddings, not a model" in run("predict", out, out, status=3).err
    assert "shared embeddings" in run("train", "mf", out, "-o", out.with_name("model"), status=3).err


@pytest.mark.parametrize(
    "text, flags, status, message",
    [
        ("what now\n", ("--slots", 2), 3, 'no known word: the vectors have none of the text\'s, such as "what"\n'),
        ("PIE!\n", ("--pool", "mean"), 3, "try --tokenize"),
        ("what tea\n", ("--slots", 1), 3, "raise --slots"),
        ("__label__a\n", ("--slots", 1), 3, "the text has no words"),
        ("tea\n", (), 2, "give --slots N"),
        ("tea\n", ("--slots", 0), 2, "--slots must be"),
        ("tea\n", ("--slots", 2_000_000_000), 3, "at most 2147483647 columns"),
        ("tea\n", ("--slots", 1_000_000, "--max-memory", "1M"), 3, "needs"),
    ],
)
def test_a_refusal_leaves_the_output_alone(vectors, out, text, flags, status, message):
    out.write_text("before")
    assert message in run("embed", vectors, "-", *flags, "-o", out, stdin=text.encode(), status=status).err
    assert out.read_text() == "before"


def test_damage_is_noticed(out):
    whole = RELEASED.read_bytes()
    for content, message in (whole[:-3], "truncated"), (whole[:-40] + b"x" + whole[-39:], "damaged: its checksum"):
        out.write_bytes(content)
        assert f"the matrix is {message}" in run("inspect", out, status=3).err


@pytest.mark.parametrize(
    "name, at, value",
    [
        ("ids", 0, struct.pack("I", 2)),
        ("ids", 44, struct.pack("I", 3)),
        ("vectors", 0, struct.pack("f", 1)),
        ("vectors", 8, struct.pack("f", float("nan"))),
        ("vectors", 8, bytes(8)),
        ("label_starts", 8, struct.pack("Q", 9)),
        ("label_numbers", 0, struct.pack("I", 2)),
        ("blank_lines", 0, struct.pack("Q", 5)),
    ],
)
def test_a_file_with_the_right_checksum_is_still_checked(out, name, at, value):
    content = bytearray(RELEASED.read_bytes()[:-16])
    data = 8 + int.from_bytes(content[:8], "little")
    at += data + json.loads(content[8:data])[name]["data_offsets"][0]
    content[at : at + len(value)] = value
    out.write_bytes(content + xxhash.xxh3_128_digest(content))
    assert "inconsistent" in run("inspect", out, status=3).err
