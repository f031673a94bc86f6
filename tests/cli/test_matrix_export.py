"""Exported matrices, as other programs and rowfit itself read them back."""

import csv

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from helpers import report, run, table
from sklearn.datasets import load_svmlight_file

NAMED = ',"a, b",2024,c\n7,1.5,0,3\n8,4,5,0\n'
READERS = {
    "npy": np.load,
    "npz": lambda path: sp.load_npz(path).toarray(),
    "mtx": lambda path: sp.coo_matrix(scipy.io.mmread(path)).toarray(),
    "svm": lambda path: load_svmlight_file(path, zero_based=False)[0].toarray(),
    "csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2),
    "tsv": lambda path: np.loadtxt(path, delimiter="\t", ndmin=2),
    "txt": lambda path: np.loadtxt(path, ndmin=2),
}


def export(text, path, *words, **options):
    return run("export", "-", *words, "-o", path, stdin=text.encode(), **options)


def digest(path):
    return report("inspect", "--as", "matrix", path)["digest"]


def awkward_cells():
    """Every size of float32, with zeros in the first and last rows and columns."""
    random = np.random.default_rng(1)
    cells = random.normal(size=(30, 9)) * 10.0 ** random.integers(-42, 38, (30, 9)) * (random.random((30, 9)) < 0.6)
    return np.pad(cells, 1).astype(np.float32)


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("cells", [awkward_cells(), np.float32([[0.1, 0, 3]]), np.float32([[0.1], [0], [3]])], ids=len)
def test_round_trip(extension, cells, tmp_path):
    np.save(tmp_path / "dense.npy", cells)
    sp.save_npz(tmp_path / "sparse.npz", sp.csr_matrix(cells))
    wanted = digest(tmp_path / "dense.npy")
    for source in tmp_path / "dense.npy", tmp_path / "sparse.npz":
        run("export", source, "-o", out := tmp_path / f"out.{extension}")
        assert np.array_equal(READERS[extension](out).astype(np.float32), cells)
        assert digest(out) == wanted


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_names_survive(extension, tmp_path):
    export(NAMED, out := tmp_path / f"out.{extension}")
    rows = list(csv.reader(out.read_text().splitlines(), delimiter="," if extension == "csv" else "\t"))
    assert rows == list(csv.reader(NAMED.splitlines()))
    assert table("export", out, "row_names", "--transpose", "-o", "-") == [["a, b"], ["2024"], ["c"]]
    assert table("export", out, "column_names", "--transpose", "-o", "-") == [["7"], ["8"]]


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_numbers_for_row_names_do_not_become_data(extension, tmp_path):
    export("7,1,2\n8,3,4\n", out := tmp_path / f"out.{extension}", "--id-column", 1)
    assert table("export", out, "-o", "-") == [["7", "1", "2"], ["8", "3", "4"]]
    assert report("inspect", "--as", "matrix", out)["cols"] == 2


@pytest.mark.parametrize("base", [0, 1])
def test_libsvm_keeps_labels_and_base(base, tmp_path):
    export(f"1,2 {base}:1.5\n3 {base + 2}:4\n", out := tmp_path / "out.svm")
    cells, labels = load_svmlight_file(out, multilabel=True, zero_based=base == 0)
    assert cells.toarray().tolist() == [[1.5, 0, 0], [0, 0, 4]] and labels == [(1, 2), (3,)]


@pytest.mark.parametrize("extension", ["txt", "csv", "tsv"])
def test_labels_round_trip(extension, tmp_path):
    text, out = 'x,kind\n1,"a, b"\n2,c\n3,"a, b"\n', tmp_path / f"labels.{extension}"
    export(text, out, "labels", "--label-column", "kind")
    assert export("1\n2\n3\n", "-", "labels", "--labels", out).out == "a, b\nc\na, b\n"


@pytest.mark.parametrize("extension", ["txt", "csv"])
def test_column_names_round_trip(extension, model, tmp_path):
    export(NAMED, names := tmp_path / f"names.{extension}", "column_names")
    run("train", "kmeans", "-", "-k", 1, "--names", names, "-o", model, stdin=b"0 1:1 2:1 3:1\n")
    run("export", model, "-o", out := tmp_path / "centroids.csv")
    assert next(csv.reader(out.read_text().splitlines())) == ["a, b", "2024", "c"]


def test_documents_become_unit_rows(tmp_path):
    text = "tea pot\ntea cup\npie pot\n"
    export(text, tmp_path / "out.npz", "--min-count", 1)
    words = export(text, "-", "column_names", "--min-count", 1).out.split()
    cells = sp.load_npz(tmp_path / "out.npz").toarray()
    assert [{words[i] for i in row.nonzero()[0]} for row in cells] == [set(line.split()) for line in text.splitlines()]
    assert np.allclose(np.linalg.norm(cells, axis=1), 1)


@pytest.mark.parametrize(
    "text, name, words, status, cause",
    [
        (NAMED, "out.xlsx", [], 2, "not as .xlsx"),
        (NAMED, "out.mtx.gz", [], 2, "not compressed"),
        (NAMED, "out.npy", ["row_names"], 2, "are text"),
        (NAMED, "out.npz", ["row_names"], 2, "are text"),
        (NAMED, "out.txt", ["labels"], 3, "no labels"),
        ("1 2000000000:1\n", "out.csv", [], 3, "at most"),
        ("1 2000000000:1\n", "out.npy", ["--max-memory", "1G"], 3, "memory"),
        ("1,2\n3,inf\n4,5\n", "out.npy", [], 3, ":2: "),
    ],
)
def test_a_refusal_writes_nothing(text, name, words, status, cause, tmp_path):
    assert cause in export(text, tmp_path / name, *words, status=status).err
    assert not list(tmp_path.iterdir())


def test_centroids_under_a_header_of_years_read_back(tmp_path, model):
    (tmp_path / "gdp.csv").write_text("country,2001,2002\na,1,2\nb,1,3\nc,9,1\n")
    words = ("train", "kmeans", tmp_path / "gdp.csv", "--header", "-o", model)
    run(*words, "-k", 2)
    run("export", model, "centroids", "-o", tmp_path / "start.csv")
    run(*words, "--init", tmp_path / "start.csv")
    assert sorted(cluster["size"] for cluster in report("inspect", model)["clusters"]) == [1, 2]


def test_labels_keep_their_rows(tmp_path, model):
    data, labels = tmp_path / "lines.txt", tmp_path / "labels.csv"
    data.write_text("__label__a tea\n__label__b pie\n__label__b pie\n__label__a tea\ntea\n")
    run("train", "kmeans", data, "-k", 2, "-o", model)
    run("export", data, "labels", "-o", labels)
    assert report("eval", model, data, "--labels", labels)["nmi"] == 1
    labels.write_text("row,label\n1,a\n4,a\n5,a\n2,b\n3,b\n")
    assert report("eval", model, data, "--labels", labels)["nmi"] == 1
