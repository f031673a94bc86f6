"""Input past a limit, or made to be costly, is dealt with under a cap on memory and on CPU time."""

import gzip
import io
import resource
import struct
import zipfile

import numpy as np
import pytest
import xxhash
from helpers import ROOT, report, run
from perceptrons import write
from test_model_file import poke, rewritten

pytestmark = pytest.mark.release_build

RELEASED = ROOT / "tests/cli/released"
CONTEXT = {"RATINGS": "ann,tea,1\n", "MATRIX": "1 2\n3 4\n", "CONLL": "a X\nb Y\n"}
BANNER = "%%MatrixMarket matrix coordinate real general\n"
NAMES = "recommend MF RATINGS --names FILE"
ITEMS = "recommend MF RATINGS --items FILE"
LABELS = "train classifier MATRIX --labels FILE -o OUT"


def cap():
    """Ten times the time that any case takes. Past a cap a run ends by a signal, or with exit status 1."""
    resource.setrlimit(resource.RLIMIT_AS, (600 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15,) * 2)


@pytest.fixture
def capped(tmp_path):
    def attempt(command, content, status=3):
        paths = {name: write(tmp_path / name, text) for name, text in (CONTEXT | {"FILE": content}).items()}
        paths |= {"OUT": tmp_path / "out", "MF": RELEASED / "mf-1.rowfit"}
        return run(*(paths.get(word, word) for word in command.split()), "-j", 1, status=status, preexec_fn=cap)

    return attempt


def endless(start, unit):
    """Two gigabytes, in gzip members."""
    return gzip.compress(start) + gzip.compress(unit * ((4 << 20) // len(unit))) * 512


def npy(shape, descr="<f4"):
    header = f"{{'descr':'{descr}','fortran_order':False,'shape':{shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def npz(form, shape, **members):
    """A member that is bytes stands as it is."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        for name, value in (members | {"format": form, "shape": shape}).items():
            with out.open(name + ".npy", "w") as member:
                member.write(value) if isinstance(value, bytes) else np.save(member, np.array(value))
    return archive.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("inspect --as ratings FILE", ""),
        ("inspect --as matrix FILE", "1,2\n" * 60),
        ("inspect --format libsvm FILE", "1 1:1\n"),
        ("inspect --format mtx FILE", BANNER),
        ("inspect --as text FILE", ""),
        ("inspect --as conll FILE", "a X\n\n"),
        ("inspect --as vectors FILE", ""),
        (NAMES, ""),
        (ITEMS, ""),
        (LABELS, ""),
        ("train tagger CONLL --features FILE -o OUT", ""),
    ],
)
def test_a_line_without_end(capped, command, start):
    assert "64 MiB" in capped(command, endless(start.encode(), b"x")).err


@pytest.mark.parametrize(
    ("command", "start", "unit"),
    [
        ("inspect --as ratings FILE", b"", b"\n"),
        ("inspect --as vectors FILE", b"", b"\n"),
        ("inspect --format mtx FILE", BANNER.encode(), b"%" * 999 + b"\n"),
        ("train tagger CONLL --features FILE -o OUT", b"", b"#\n"),
    ],
    ids=range(4),
)
def test_blank_lines_and_comments_without_end(capped, command, start, unit):
    assert "are blank" in capped(command, endless(start, unit)).err


@pytest.mark.parametrize(
    ("command", "start", "unit"),
    [
        ("inspect --as ratings FILE", b"", b"a,b,1\n"),
        ("inspect --as matrix FILE", b"", b"1,2\n"),
        ("inspect --as matrix FILE", b"", b"1 1:1\n"),
        ("inspect --as matrix FILE", BANNER.encode() + b"1 1 4000000000\n", b"1 1 1\n"),
        ("inspect --as matrix FILE", npy((2**29, 1)), b"\0"),
        ("inspect --as matrix FILE", b"PK\3\4", b"\0"),
        ("inspect --as text FILE", b"", b"a b\n"),
        ("inspect --as text FILE", b"a b\nc\n" * 30, b"\n"),
        ("inspect --as conll FILE", b"", b"a X\n\n"),
        (ITEMS, b"", b"a\n"),
        (ITEMS, b"item,n\n", b"a,1\n"),
        (LABELS, npy((2**29,)), b"\0"),
    ],
    ids=range(12),
)
def test_rows_without_end(capped, command, start, unit):
    assert "(--max-memory) is 2.0 MiB" in capped(command + " --max-memory 2M", endless(start, unit)).err


def test_a_row_of_countless_fields(capped):
    assert "splitting a row needs" in capped("inspect --as matrix FILE --max-memory 2M", "1," * 200_000 + "1\n").err


@pytest.mark.parametrize(
    ("command", "template"),
    [
        ("inspect --as ratings FILE", "a,b,1\n{},b,1\n"),
        ("inspect --implicit FILE", "a,b,1\na,{},1\n"),
        ("predict MF FILE", "a,b,1\n{},b,1\n"),
        ("inspect --as matrix FILE", "a,1,2\n{},3,4\n"),
        ("inspect --as matrix FILE --label-column 1", "a,1,2\n{},3,4\n"),
        ("inspect --format libsvm FILE", "1 1:1\n{} 1:1\n"),
        ("inspect --as text FILE", "__label__{} tea\n"),
        ("inspect --as conll FILE", "a {}\n"),
        ("inspect --as vectors FILE", "{} 1 2\n"),
        (NAMES, "tea,Tea\n{},Long\n"),
        (LABELS, "a\n{}\n"),
    ],
)
def test_the_longest_id(capped, command, template):
    capped(command, template.format("0" * 4096 if "libsvm" in command else "x" * 4096), status=0)
    assert "4096 bytes" in capped(command, template.format("0" * 4097 if "libsvm" in command else "x" * 4097)).err


@pytest.mark.parametrize(("kind", "row", "most"), [("classifier", "{} 1:1\n", 65535), ("tagger", "a t{}\n\n", 1024)])
def test_the_most_labels(capped, kind, row, most):
    text = "".join(map(row.format, range(most + 1)))
    assert f"limit is {most}" in capped(f"train {kind} FILE -o OUT", text).err


CLAIMS = {
    "npy rows": (npy((2**32, 1)), "at most 4294967295 rows"),
    "npy columns": (npy((1, 2**31)), "at most 2147483647 columns"),
    "npy cells": (npy((2**31, 2**30)) + bytes(64), "truncated"),
    "npy overflow": (npy((2**40, 2**40)), "damaged"),
    "npy header": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "damaged"),
    "npy empty rows": (npy((2**32 - 1, 0)), "nearly all empty"),
    "mtx rows": (BANNER + f"{2**32} 1 1\n1 1 1\n", "at most 4294967295 rows"),
    "mtx columns": (BANNER + f"1 {2**31} 1\n1 1 1\n", "at most 2147483647 columns"),
    "mtx entries": (BANNER + f"9 9 {2**50}\n1 1 1\n", "but has 1"),
    "mtx empty rows": (BANNER + f"{10**8} 9 1\n1 1 1\n", "nearly all empty"),
    "mtx array": (BANNER.replace("coordinate", "array") + "90000 90000\n1\n", "but has 1"),
    "libsvm columns": (f"1 {2**31}:1\n", "greater than"),
    "npz rows": (npz("coo", [2**32, 1]), "at most 4294967295 rows"),
    "npz columns": (npz("csr", [1, 2**31]), "at most 2147483647 columns"),
    "npz starts": (npz("csr", [10**8, 1], indptr=npy((10**8 + 1,), "<i8")), "truncated"),
    "npz cells": (npz("coo", [1, 1], data=npy((2**40,)), row=npy((2**40,), "<i4")), "truncated"),
    "npz more values": (npz("coo", [1, 1], data=npy((2**29,)) + bytes(2 << 20), row=[0]), '"row" is missing, or'),
    "npz unused values": (npz("csr", [1, 1], indptr=[0, 1], data=npy((2**29,)), indices=npy((2**29,))), '"data" is'),
    "coo empty rows": (npz("coo", [10**8, 1], data=[1], row=[0], col=[0]), "nearly all empty"),
    "csc empty rows": (npz("csc", [10**8, 1], data=[1], indices=[0], indptr=[0, 1]), "nearly all empty"),
    "word2vec words": (f"{2**50} 2\ntea ".encode() + struct.pack("2f", 1, 2), "but the file has 1"),
    "word2vec length": (f"1 {2**40}\ntea 1\n", "from 1 to 1048576 values"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_header_that_claims_a_huge_size(capped, name):
    content, cause = CLAIMS[name]
    assert cause in capped(f"inspect --as {'vectors' if 'word2vec' in name else 'matrix'} FILE", content).err


def test_a_huge_index_costs_one_column_but_many_rows(capped):
    text = "1 1:1\n2 2000000000:1\n"
    for kind in "kmeans -k 2", "classifier":
        capped(f"train {kind} FILE -o OUT", text, status=0)
    assert "--max-memory" in capped("inspect FILE --transpose", text).err


def test_max_memory_allows_empty_rows(capped):
    text = BANNER + "17000000 1 1\n1 1 1\n"
    assert "17000000 rows, nearly all empty" in capped("inspect FILE", text).err
    assert "17000000" in capped("inspect FILE --max-memory 1G", text, status=0).out


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("mf-1.rowfit", "inspect FILE"),
        ("embeddings-1.matrix", "inspect FILE"),
        ("mf-1.checkpoint", "train mf RATINGS -o OUT --checkpoint FILE"),
    ],
)
def test_a_model_file_that_claims_a_huge_size(capped, name, command):
    def ending_at(end):
        return rewritten(RELEASED / name, lambda h, _: h["_xxh128"].update(data_offsets=[end - 16, end]))

    whole = (RELEASED / name).read_bytes()
    assert "too long" in capped(command, struct.pack("<Q", 2**32 - 1) + whole[8:]).err
    assert "truncated" in capped(command + " --max-memory 8G", ending_at(2**31)).err
    assert "needs at least" in capped(command, ending_at(2**60)).err
    assert "other bytes follow" in capped(command, endless(whole, b"\0")).err


def test_a_classifier_that_claims_countless_columns(capped, tmp_path):
    capped(LABELS + " --no-standardize", "a\nb\n", status=0)
    assert "nearly all empty" in capped("inspect FILE", rewritten(tmp_path / "out", poke("width", "<Q", 2**30))).err


# With no seed, XXH3 multiplies the next eight bytes of a key by these XOR the first of its secret, which is 0.
CANCELLING = bytes.fromhex("b8fe6c3923a44bbe")
MANY = 150_000  # Probing in one run would take 10^10 steps.


@pytest.fixture(scope="module")
def colliding():
    ids = [CANCELLING + b"%08d" % i + b"@" * 16 for i in range(MANY)]
    assert len({xxhash.xxh3_64_intdigest(each) for each in ids[::1000]}) == 1
    return ids


@pytest.mark.parametrize(
    ("command", "row"),
    [
        ("inspect --as ratings FILE", b"%s,i,1\n"),
        ("inspect --as text FILE", b"__label__a %s\n"),
        ("inspect --as vectors FILE", b"%s 1 2\n"),
        ("train tagger FILE -o OUT --epochs 1 --features MATRIX", b"%s X\nb Y\n\n"),
    ],
    ids=range(4),
)
def test_ids_that_collide_without_a_seed(capped, colliding, command, row, monkeypatch):
    monkeypatch.setitem(CONTEXT, "MATRIX", "word[0] word[1]\n")
    capped(command, b"".join(row % each for each in colliding), status=0)


def test_vectors_that_collide_without_a_seed(capped, colliding, monkeypatch):
    monkeypatch.setitem(CONTEXT, "MATRIX", "".join(f"w{i}\n" for i in range(MANY)))
    records = b"".join(b"w%d %s\n" % each for each in enumerate(colliding))
    capped("embed FILE MATRIX --format text --slots 1 -o OUT", b"%d 8\n" % MANY + records, status=0)


def test_numbers_that_share_their_low_bits(capped, tmp_path):
    capped("inspect FILE", "".join(f"{i << 32},{i << 20},1\n" for i in range(MANY)), status=0)
    capped("train kmeans FILE -k 1 -o OUT", "".join(f"1 {i << 13}:1\n" for i in range(MANY)), status=0)
    assert report("inspect", tmp_path / "out")["tensors"]["columns"]["shape"] == [MANY]


def test_quotes_that_never_close_take_one_pass(capped):
    assert "columns" in capped("inspect --as conll FILE", "a,X\nb,Y\n\n" * 2000 + '"a,' * 500_000 + "\n").err
