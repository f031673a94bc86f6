"""Matrices, documents and labels as people save them."""

import gzip
import io
import json
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from helpers import report, run, table
from sklearn.datasets import dump_svmlight_file
from test_inputs import SAME as RATINGS

X = np.array([[1.5, 0, 3], [4, -5.25, 0], [0, 8, 9.125], [7, 2, 6]])
CLEAN = "1.5,0,3\n4,-5.25,0\n0,8,9.125\n7,2,6\n"
HEADED = "a,b,c\n" + CLEAN
SVM = "1 1:1.5 3:3\n0 1:4 2:-5.25\n1 2:8 3:9.125\n0 1:7 2:2 3:6\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
MTX = BANNER + "4 3 9\n" + "".join(f"{i + 1} {j + 1} {X[i, j]}\n" for i, j in zip(*X.nonzero(), strict=True))


def columns(template, header=""):
    """The fields of CLEAN are 0 to 2, and `i` counts the rows."""
    return header + "".join(template.format(*line.split(","), i=i) + "\n" for i, line in enumerate(CLEAN.split()))


def saved(save, *arguments, **options):
    save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def as_bytes(data):
    return data if isinstance(data, bytes) else data.encode()


def read(data, *flags):
    """The cells, as rowfit finds them with no word on the format."""
    return np.array([row["values"] for row in rows_of(data, *flags)], np.float32)


def rows_of(data, *flags):
    return map(json.loads, run("export", "-", *flags, "--json", "-o", "-", stdin=as_bytes(data)).out.splitlines())


def refusal(data, *flags):
    return run("export", "-", *flags, "-o", "-", stdin=as_bytes(data), status=3).err


def svmlight(matrix, **options):
    return saved(lambda file: dump_svmlight_file(matrix, np.arange(matrix.shape[0]) % 2, file, **options))


SAME = {
    "clean": CLEAN,
    "header": HEADED,
    "bom and crlf": "\ufeff" + HEADED.replace("\n", "\r\n"),
    "cr": HEADED.replace("\n", "\r"),
    "gzip members": gzip.compress(HEADED[:9].encode()) + gzip.compress(HEADED[9:].encode()),
    "blank rows": "\n \n" + CLEAN.replace("\n", "\n,,\n"),
    "tabs": HEADED.replace(",", "\t"),
    "bars": HEADED.replace(",", "|"),
    "aligned": columns("  {:>6} {:>6}\t{:>6} "),
    "padding": columns("{} , {}, {} ", "a , b, c\n"),
    "quotes": columns('"{}","{}","{}"', '"a, A","b\nB","c ""C"""\n'),
    "trailing separators": columns("{},{},{},,", "a,b,c,,\n"),
    "trailing separator in rows": columns("{},{},{},", "a,b,c\n"),
    "empty first column": columns(",{},{},{}"),
    "empty first column and names": columns(",r{i},{},{},{}", ",Title,,,\n,,a,b,c\n"),
    "decimal commas": HEADED.replace(",", ";").replace(".", ","),
    "decimal commas with tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas with spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Results for March, 2024\n\n" + HEADED,
    "padded title": "Results,,\n,,\n" + HEADED,
    "title above data": "My results\n" + CLEAN,
    "padded word above data": "Results,,\n" + CLEAN,
    "title above spaces": "Results of run\n" + HEADED.replace(",", " "),
    "title above row names": columns("r{i},{},{},{}", "Results\nBy,the lab\n,a,b,c\n"),
    "two rows of names": "A,B,C\n" + HEADED,
    "comments": "# made, by, hand\n% 4 3\n" + CLEAN.replace("\n", "\n# more\n% more\n"),
    "comments among row names": columns("r{i},{},{},{}\n# one, two, three, four", ",a,b,c\n"),
    "long preamble": "# a line of the licence, which is long\n" * 200 + HEADED,
    "joined files": HEADED.replace("\n0,8", "\n\ufeffa,b,c\n0,8"),
    "savetxt": saved(np.savetxt, X, header="a b c", footer="the end"),
    "pandas": columns("{i},{},{},{}", ",0,1,2\n"),
    "pandas with spaces": columns("{i} {} {} {}", " 0 1 2\n"),
    "pandas saved twice": columns("{i},{i},{},{},{}", ",Unnamed: 0,a,b,c\n"),
    "pandas with a named index": columns("r{i},{},{},{}", "gene,a,b,c\n"),
    "write.csv": columns('"{i}",{},{},{}', '"","V1","V2","V3"\n'),
    "write.table": columns('"{i}" {} {} {}', '"V1" "V2" "V3"\n'),
    "write.table with numbers for names": columns('"{i}" {} {} {}', '"10" "20" "30"\n'),
    "row names alone": columns("New York {i},{},{},{}"),
    "dates for row names": columns("2024-03-0{i} 12:00:00,{},{},{}", "time,a,b,c\n"),
    "hash in names": columns("#{i}\t{}\t{}\t{}", "#OTU ID\ta\tb\tc\n"),
    "libsvm": SVM,
    "libsvm from Windows": "\ufeff" + SVM.replace("\n", " \r\n").replace(" ", "\t"),
    "libsvm from 0": svmlight(X, comment="made, here", query_id=[1, 1, 2, 2]),
    "libsvm out of order": SVM.replace("1:7 2:2 3:6", "3:6 1:3 2:2 1:4 # note"),
    "mtx": MTX,
    "mtx from Windows": "\ufeff" + MTX.upper().replace("\n", " \r\n\r\n"),
    "mtx from 10x": gzip.compress(MTX.replace("\n", '\n%metadata_json: {"format_version": 2}\n', 1).encode()),
    "mtx array": saved(scipy.io.mmwrite, X),
    "npy gzipped": gzip.compress(saved(np.save, X)),
    "npy 2": saved(np.lib.format.write_array, X, (2, 0)),
    "npy 3": saved(np.lib.format.write_array, X, (3, 0)),
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_clean(name):
    assert read(SAME[name]).tolist() == X.tolist()


SHAPES = {
    "one cell": ("7", [], [[7]]),
    "one row": ("1,5,3\n", [], [[1, 5, 3]]),
    "years below a title": ("Sales,,\nShop,2021,2022\nx,1,5\n", ["--header"], [[1, 5]]),
    "savetxt's header": ("# a b\n1 5\n2 6\n", ["--header"], [[1, 5], [2, 6]]),
    "one column": ("sepal length\n1.5\n2\n", [], [[1.5], [2]]),
    "one column below a title": ("My data\n\nx\n1.5\n2\n", [], [[1.5], [2]]),
    "one column from R": ('"x"\n"1" 1.5\n"2" 2\n', [], [[1.5], [2]]),
    "one column of decimal commas": ("x\n1,5\n2,25\n3\n", ["--decimal-comma"], [[1.5], [2.25], [3]]),
    "two columns below a title": ("My data\n1,5\n4,6\n", ["--separator", "comma"], [[1, 5], [4, 6]]),
    "two columns below a word": ("Points\n1.5\t5\n2.5\t6\n", [], [[1.5, 5], [2.5, 6]]),
    "two columns despite the flag": ("x,y\n1,5\n2,6\n", ["--decimal-comma"], [[1, 5], [2, 6]]),
    "label, then row name": ("kind,name,x\na,ann,1\nb,bob,2\n", ["--label-column", "kind"], [[1], [2]]),
    "truths": ("a,b\nTRUE,False\nfalse,True\n", [], [[1, 0], [0, 1]]),
    "numbers for names": ("10,20\n1,2\n", ["--header"], [[1, 2]]),
    "label and id": (
        "x,kind,y,key\n1,a,2,7\n3,b,4,8\n",
        ["--label-column", "kind", "--id-column", 4],
        [[1, 2], [3, 4]],
    ),
    "label last, no header": ("1,2,a\n3,4,b\n", ["--label-column", 3], [[1, 2], [3, 4]]),
    "label in savetxt's header": ("# x,y,kind\n1,2,0\n3,4,1\n", ["--label-column", "kind"], [[1, 2], [3, 4]]),
    "label in savetxt's header, spaces": ("# x y kind\n1 2 0\n3 4 1\n", ["--label-column", "kind"], [[1, 2], [3, 4]]),
    "sentences for row names": ("text,x\nit was a good film,1\nit was a bad one,0\n", ["--id-column", 1], [[1], [0]]),
    "transpose": (HEADED, ["--transpose"], X.T.tolist()),
    "index base": ("1 1:5\n0 2:6\n", ["--index-base", 0], [[0, 5, 0], [0, 0, 6]]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_and_flags(name):
    text, flags, cells = SHAPES[name]
    assert read(text, *flags).tolist() == cells


@pytest.mark.parametrize(
    "separator, corner, name, end",
    [
        (",", None, "", ""),
        (",", ",", "r,", ","),
        (";", ";", "7;", ";;;"),
        (" ", "", '"r" ', ""),
        ("\t", None, "", "\t\t"),
    ],
)
def test_wide_tables(separator, corner, name, end):
    cells = np.arange(40_000).reshape(2, -1) % 97 + 0.5
    header = "" if corner is None else corner + separator.join(f"g{i}" for i in range(20_000)) + end + "\n"
    text = header + "".join(name + separator.join(map(str, row)) + end + "\n" for row in cells.tolist())
    assert np.array_equal(read(text), cells)


@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_npy_types(kind):
    least, most = (2.0**-24, 65504) if kind[0] == "f" else (np.iinfo(kind).min, np.iinfo(kind).max)
    for ending, order in ["<C", "<F", ">C", ">F"]:
        array = np.array([[least, 0, 1], [100, 7, most]], ending + kind, order=order)
        assert np.array_equal(read(saved(np.save, array)), array.astype(np.float32))


@pytest.mark.parametrize("layout", [sp.csr_matrix, sp.csc_matrix, sp.coo_matrix, sp.csr_array, sp.coo_array])
def test_npz_layouts(layout):
    cells = np.pad(abs(X), (0, 1))
    for kind, compressed in [("f8", True), ("f4", False), ("i8", False), ("u1", True), ("?", True)]:
        array = cells.astype(kind)
        assert np.array_equal(read(saved(sp.save_npz, layout(array), compressed)), array)


@pytest.mark.parametrize("storage", [np.array, sp.coo_matrix])
@pytest.mark.parametrize("symmetry, sign", [("general", 0), ("symmetric", 1), ("skew-symmetric", -1)])
def test_matrix_market(storage, symmetry, sign):
    for square in X[:3], X[:3].astype(int):
        data = saved(scipy.io.mmwrite, storage(square + sign * square.T), symmetry=symmetry)
        assert np.array_equal(read(data), square + sign * square.T)


def npy_claiming(shape):
    return saved(np.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": shape})


def npz_with(**changes):
    return saved(np.savez, **dict(np.load(io.BytesIO(saved(sp.save_npz, sp.csr_matrix(X))))) | changes)


REFUSED = {
    "empty": ("", "empty"),
    "utf-16": (HEADED.encode("utf-16"), "UTF-16"),
    "spreadsheet error": (CLEAN + "#DIV/0!,2,3\n", ':5: "#DIV/0!"'),
    "short row": (CLEAN + "1,2\n", ":5: .*2 fields"),
    "short first row": ("1,2\n" + CLEAN, ":1: .*2 fields"),
    "long row": (CLEAN + "1,2,3,4\n", ":5: .*4 fields"),
    "word": (CLEAN + "1,two,3\n", ':5: "two" in column 2'),
    "thousands": ("1\t2.5\n1,234\t5\n", ":2: .*ambiguous"),
    "one column, or two": ("weight\n1,5\n2,25\n1,75\n", ":1: .*--decimal-comma"),
    "sentences, then a number": ("It was a good film.\t1\nI did not like it.\t0\n", ":1: .*--text-column"),
    "libsvm pair": (SVM + "1 2:x\n", ":5: .*not a number"),
    "libsvm index": (SVM + "1 2147483648:1\n", ":5: .*greater than"),
    "mtx complex": (saved(scipy.io.mmwrite, X * 1j), ":1: complex"),
    "mtx short": (MTX[: MTX.rindex("4 3")], "declares 9 entries, but has 8"),
    "mtx long": (MTX + "1 1 1\n", "declares 9 entries, but has more"),
    "mtx index": (BANNER + "2 2 1\n3 1 1\n", ":3: the row index"),
    "mtx huge count": (BANNER + "2 2 999999999999999\n1 1 1\n", "but has 1"),
    "mtx huge shape": (BANNER + "2 9999999999 1\n1 1 1\n", ":2: .*columns"),
    "npy vector": (saved(np.save, X[0]), "1 dimension"),
    "npy complex": (saved(np.save, X * 1j), "complex"),
    "npy objects": (saved(np.save, X.astype(object)), "object"),
    "npy past float32": (saved(np.save, X * 1e300), "too large"),
    "npy twice": (saved(np.save, X) * 2, "other bytes"),
    "npy huge": (npy_claiming((10**9, 10**9)), "truncated|memory"),
    "npy overflow": (npy_claiming((2**40, 2**40)), "damaged"),
    "npz of two": (saved(np.savez, X, X), "more than one matrix"),
    "npz diagonal": (saved(sp.save_npz, sp.dia_matrix(X)), "tocsr"),
    "npz index": (npz_with(indices=np.full(9, -1)), '"indices"'),
    "npz starts": (npz_with(indptr=[0, 4, 2, 6, 9]), '"indptr"'),
    "npz huge": (npz_with(shape=[4, 2**40]), "columns"),
    "npz checksum": (npz_with().replace(np.float64(9.125).tobytes(), bytes(8)), "damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    data, cause = REFUSED[name]
    assert re.search(cause, refusal(data))


@pytest.mark.parametrize("data", [saved(np.save, X), npz_with(), gzip.compress(MTX.encode())], ids=["npy", "npz", "gz"])
def test_truncated(data):
    for size in [*range(7, len(data), len(data) // 8), len(data) - 1]:
        assert "truncated" in refusal(data[:size])


@pytest.mark.parametrize(
    "text, missing",
    [
        (HEADED + "1,,3\n", 1),
        (HEADED + "1,?,NA\n", 2),
        ("1,2,3\n4,5,\n7,8,\n", 2),
        (",1,2\n" * 99 + CLEAN, 99),
        ("1,,3\n" + CLEAN, 1),
        (CLEAN + "nan,2,3\n#N/A,2,3\n", 2),
    ],
)
def test_missing_cells_are_counted(text, missing):
    found = report("inspect", "--as", "matrix", "-", stdin=text.encode())
    assert (found["rows"], found["cols"], found["missing"]) == (text.count("\n") - ("a,b" in text), 3, missing)


@pytest.mark.parametrize("text", ["T\n" + HEADED, "a,b\n" + CLEAN])
def test_a_skipped_line_is_told(text):
    assert "skipped 1 title line" in run("inspect", "--as", "matrix", "-", stdin=text.encode()).err


def test_memory_limit():
    assert "memory" in refusal(saved(np.save, np.ones((1000, 1000), "f4")), "--max-memory", "1M")


LARGE = {
    "table": ("a,b,c\n", '"{0}",2.5,{0}\r\n', "1,x,3\n", []),
    "libsvm": ("", "1 1:{0} 7:2.5\n", "1 1:x\n", []),
    "mtx": (BANNER + "80000 2 80000\n", "{0} 2 {0}.5\n", "1 1 x\n", []),
    "lines": ("", "__label__a word w{0:.2}\n", "x,__label__a\n", []),
    "documents": ("id,text\n", '{0},"two\nlines, w{0:.2}"\n', "1,a,b\n", ["--text-column", "text"]),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_files(name, tmp_path):
    head, row, fault, flags = LARGE[name]
    rows, path = [row.format(str(i + 1)) for i in range(80_000)], tmp_path / "large"
    path.write_text(head + "".join(rows))
    kind = "text" if name in ("lines", "documents") else "matrix"
    one, seven = (report("inspect", "--as", kind, path, *flags, "-j", threads) for threads in (1, 7))
    assert one == seven and one["rows"] == len(rows)
    before = head + "".join(rows[:75_000])
    line = before.count("\n") + 1
    assert f":{line}: " in refusal(before + fault + "".join(rows[75_000:]) + fault, *flags, "-j", 7)


def test_several_files(tmp_path):
    files = {"a": HEADED, "b": saved(np.save, X), "c": "b,a,c\n" + CLEAN, "d": "1 1:2\n", "e": "1 0:3\n"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(as_bytes(data))
    assert np.array_equal(read(CLEAN, tmp_path / "a", tmp_path / "b"), np.vstack([X] * 3))
    assert read("1 2:1\n", tmp_path / "d", tmp_path / "e").tolist() == [[0, 0, 1], [0, 2, 0], [3, 0, 0]]
    assert "header differs" in refusal(HEADED, tmp_path / "c")


LINES = ["The tea, they say, is good", "Pie; and more pie", 'A "good" pie for 2', "Tea at 12:30"]
QUOTED = ['"' + line.replace('"', '""') + '"' for line in LINES]


def documents(template, header="", lines=QUOTED):
    return header + "".join(template.format(line, i=i) + "\n" for i, line in enumerate(lines))


DOCUMENTS = {
    "notepad": ("\ufeff" + "\r\n\r\n".join(LINES), None),
    "cr": ("\r".join(LINES), None),
    "fasttext": (documents("__label__{i} {} __label__x", lines=LINES), None),
    "csv": (documents("{i},{}", "id,text\n"), "text"),
    "csv by number": (documents("{i},{}", "id,text\n"), 2),
    "csv without a header": (documents("{},{i}"), 1),
    "one column": (documents("{}", "Body\n"), "body"),
    "line breaks": (documents("{i};{};", "n;Review;\n").replace(" pie", "\r\n\r\npie"), "review"),
    "tabs without quotes": (documents("a\t{}", "kind\tpost\n", LINES), "post"),
    "title": (documents("{i},{}", "What people said,\n\n,post\n"), "post"),
    "write.table": (documents('"{i}"\t{}\t1', '"post"\t"n"\n'), "post"),
    "write.table with spaces": (documents('"{i}" {} 1', '"post" "n"\n'), "post"),
    "write.table with commas": (documents('"{i}",{},1', '"post","n"\n'), "post"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents(name):
    text, column = DOCUMENTS[name]
    clean = report("inspect", "--as", "text", "-", stdin="\n".join(LINES).encode())
    found = report("inspect", "--as", "text", "-", *(["--text-column", column] if column else []), stdin=text.encode())
    assert (found["rows"], found["tokens"], found["digest"]) == (4, len(" ".join(LINES).split()), clean["digest"])


KINDS = ["0", "b c", "0", "d"]
LABELS = {
    "lines": "\n".join(KINDS),
    "notepad": "\ufeff" + "\r\n".join(KINDS) + "\r\n\r\n",
    "header": documents('"{}"', '"x"\n', KINDS),
    "trailing separator": documents("{},", "kind,\n", KINDS),
    "separator rows": documents("r{i},{}\n,", "name,kind\n", KINDS),
    "title": documents("{}", "My labels\n\nkind\n", KINDS),
    "pandas": documents("{i},{}", ",0\n", KINDS),
    "write.csv": documents('"{i}","{}"', '"","x"\n', KINDS),
    "write.table": documents('"{i}" "{}"', '"x"\n', KINDS),
    "keys and a trailing separator": documents("r{i};{};", "Barcode;Cluster;\n", KINDS),
    "keys out of order": "r3\td\nr9\tz\nr1\tb c\nr0\t0\nr2\t0\n",
    "keys second": "kind,name\nd,r3\nb c,r1\n0,r0\n0,r2\n",
    "a wider table": 'Plants\nnote,Class,name\n"x, y",d,r3\n,b c,r1\n,,\nx,0,r0\nx,0,r2\n',
    "a table with no keys": documents("{}\tsome text", "label\ttext\n", KINDS),
    "npy": saved(np.save, KINDS),
}


def with_labels(data, tmp_path, **options):
    (tmp_path / "labels").write_bytes(as_bytes(data))
    flags = ["--labels", tmp_path / "labels", "-o", "-"]
    return run("export", "-", "labels", *flags, stdin=columns("r{i},{},{},{}").encode(), **options)


@pytest.mark.parametrize("name", LABELS)
def test_labels(name, tmp_path):
    assert with_labels(LABELS[name], tmp_path).out.splitlines() == KINDS


@pytest.mark.parametrize(
    "text, status, cause",
    [
        ("a\nb\n", 3, "2 labels"),
        ("a\nb\na\nb\na\n", 3, "5 labels"),
        ("r0,a\nr1,b\nr2,a\nr7,b\n", 3, "only 3 of the 4"),
        (documents("r{i},{},1", "", KINDS), 3, "which column"),
        ("Plants\nr3,d\nr1,b\nr0,b\nr2,d\n", 3, "labels:1: this row has 1 field"),
        ("r3,d\nr1,b\nr0,b\nr2\n", 3, "labels:4: this row has 1 field"),
        ("a\nb\nc\nd\n", 0, "no two rows"),
    ],
)
def test_doubtful_labels(text, status, cause, tmp_path):
    assert cause in with_labels(text, tmp_path, status=status).err


def test_inspect_tells_kinds_apart(tmp_path):
    kinds = {"ratings": RATINGS.values(), "matrix": [SVM, MTX, npz_with()], "text": ["\n".join(LINES), "__label__a b"]}
    for kind, files in kinds.items():
        for data in files:
            (tmp_path / "data").write_bytes(as_bytes(data))
            assert report("inspect", tmp_path / "data")["kind"] == kind, data[:200]


@pytest.mark.parametrize(
    "text", [HEADED, SVM, "tea pot\ntea cup\npie tin\npie dish\n"], ids=["table", "libsvm", "lines"]
)
def test_train_needs_no_format(text, model):
    run("train", "kmeans", "-", "-k", 2, "-o", model, stdin=gzip.compress(text.encode()))
    clusters = [row[-1] for row in table("predict", model, "-", stdin=text.encode())]
    assert len(clusters) == 4 and len(set(clusters)) == 2


@pytest.mark.parametrize(
    "text", ["u,i,r,time\n1,2,3,1/2/2020 12:30\n2,2,4,1/3/2020 9:15\n", "__label__a tea 4\n__label__b pie 5\n"]
)
def test_inspect_takes_for_ratings_whatever_reads_as_ratings(tmp_path, text):
    (tmp_path / "data").write_text(text)
    assert report("inspect", tmp_path / "data")["ratings"] == 2


def test_times_are_not_libsvm_pairs():
    got = report("inspect", "--as", "matrix", "-", stdin=b"time,x\n2024-01-01 12:30,5\n2024-01-02 9:15,6\n")
    assert (got["rows"], got["cols"], got["sum"]) == (2, 1, 11)


def test_a_row_of_totals_is_dropped_with_a_warning():
    done = run("inspect", "--as", "matrix", "-", stdin=b"gene,a\nx,1\ny,2\nTotal,3\n")
    assert "rows\t2" in done.out and "totals" in done.err
