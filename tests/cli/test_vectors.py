"""Reading word vectors."""

import gzip
import re

import numpy as np
import pytest
from helpers import SHARED, need, report, run

WORDS = ["the", "größe", "2024", ",", "</s>"]
VALUES = np.array([[0.5, -1, 2], [1e-3, 0.25, 10], [3, 4, 5], [0, 0, 0], [-0.125, 8.625, 1e-40]], np.float32)


def as_text(words=WORDS, values=VALUES, gap=" ", end="\n", form="{:.9g}"):
    lines = (gap.join([word, *map(form.format, row.tolist())]) + end for word, row in zip(words, values, strict=True))
    return "".join(lines).encode()


def as_binary(words=WORDS, values=VALUES, end=b""):
    records = (word.encode() + b" " + row.tobytes() + end for word, row in zip(words, values, strict=True))
    return b"%d %d\n" % values.shape + b"".join(records)


def inspect(content, *flags):
    return report("inspect", "--as", "vectors", "-", *flags, stdin=content)


FORMS = {
    "word2vec": b"5 3\n" + as_text(),
    "fasttext": b"5 3\n" + as_text(end=" \n"),
    "windows": b"\xef\xbb\xbf5 3\r\n" + as_text(end="\r\n"),
    "old mac": b"5 3\r" + as_text(end="\r"),
    "tabs": as_text(gap="\t"),
    "aligned": as_text([f"{word:>8}" for word in WORDS], form="{:18.9e}"),
    "blank lines": b"\n\n5 3\n\n" + as_text(end="\n \n").rstrip(),
    "signs": as_text(form="{:+.9E}"),
    "decimal commas": as_text().replace(b".", b","),
    "a repeat": b"6 3\n" + as_text() + b"the 9 9 9\n",
    "binary": as_binary(),
    "binary with line feeds": as_binary(end=b"\n"),
    "gzipped binary": gzip.compress(as_binary()),
    "two gzip members": gzip.compress(as_text()[:20]) + gzip.compress(as_text()[20:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form):
    got = inspect(FORMS[form])
    assert (got["words"], got["dim"], got["sum"]) == (5, 3, pytest.approx(VALUES.sum(dtype=float)))
    assert got["digest"] == inspect(as_text())["digest"]


def test_the_digest_sees_words_and_order():
    others = [as_text(), as_text(WORDS[::-1]), as_text(values=VALUES[:, ::-1]), as_text(values=VALUES * [1, 1, 2])]
    assert len({inspect(content)["digest"] for content in others}) == len(others)


def test_a_word_may_hold_spaces_or_be_one():
    got = inspect(b"a 1 2\nnew york 3 4\n. . . 5 6\n  7 8\n9 lives 1 1\n")
    assert (got["words"], got["sum"]) == (5, 38)


def test_a_word_keeps_its_odd_characters_in_text_as_in_binary():
    words = ["\ufeffthe", "the", "\ufeff", "\x01", "\xa0"]
    assert inspect(b"5 3\n\n" + as_text(words)) == inspect(as_binary(words))


@pytest.mark.parametrize("write", [as_text, as_binary])
def test_a_file_of_many_chunks_reads_alike_on_any_threads(write):
    values = np.random.default_rng(1).normal(size=(6000, 50)).astype(np.float32)
    content = write([f"w{i % 5900}" for i in range(len(values))], values)
    one, many = inspect(content, "-j", 1), inspect(content, "-j", 5)
    assert one == many
    assert (one["words"], one["sum"]) == (5900, pytest.approx(values[:5900].sum(dtype=float)))
    assert "skipped 100 repeated words" in run("inspect", "--as", "vectors", "-", stdin=content).err
    assert "needs" in run("inspect", "--as", "vectors", "-", "--max-memory", "500K", stdin=content, status=3).err


FAULTS = {
    b"": "the file is empty",
    b"\n \n": "no data rows",
    b"0 3\n": "no data rows",
    b"3 2\na 1 2\n": "declares 3 words, but the file has 1",
    b"1 2\na 1 2\nb 3 4\n": "declares 1 word, but the file has 2",
    b"1 0\na\n": ":1: a vector must have from 1",
    b"1 99999999999\na 1\n": ":1: a vector must have from 1",
    b"2 3\n\xc3\xa9 1 2\n\xc3\xa8 1 2 3\n": ":2: the line has 2 values after its word, but a vector has 3",
    b"a 1 2\n\n7 3\n": ":3: the line has 1 value",
    b"a 1 2\nb 1 2 3\n": ":2: the line has 3 values",
    b"a 1 2\nb 1 x\n": ':2: "x", value 2 of 2, is not a number',
    b"a 1 2\nb nan 1\n": ":2: .*NaN",
    b"a 1e39 2\n": ":1: .*too large",
    b"a,1,2\nb,3,4\n": ":1: .*set apart by spaces",
    b"a 0.1, 0.2, 0.3\nb 0.4, 0.5, 0.6\n": ":1: .*set apart by spaces alone",
    b"a; 0,1; 0,2\nb; 0,4; 0,5\n": ":1: .*set apart by spaces alone",
    b"a" * 5000 + b" 1 2\n": ":1: .*4096",
    as_binary()[:-1]: 'truncated at "</s>"',
    as_binary(values=VALUES + np.float32("inf")): 'vector of "the" has a NaN or infinite',
    gzip.compress(as_binary())[:-9]: "gzip data is truncated",
    as_text().decode().encode("utf-16"): "UTF-16",
    b"\xba\x16\x4f\x2f\x0c\0\0\0": "fastText model",
    b"\x80\x04\x95\x10\0\0": "save_word2vec_format",
}


@pytest.mark.parametrize("content", FAULTS, ids=range(len(FAULTS)))
def test_a_fault_is_named(content):
    assert re.search(FAULTS[content], run("inspect", "--as", "vectors", "-", stdin=content, status=3).err)


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("word", ["new york", "new car", "new york city", "são paulo", " "])
def test_a_binary_word_with_a_space_is_refused(word, end):
    values = np.random.default_rng(2).normal(size=(3, 20)).astype(np.float32)
    for words in ["a", word, "last"], ["a", "b", word]:
        done = run("inspect", "--as", "vectors", "-", stdin=as_binary(words, values, end), status=3)
        assert f'the word "{word}" holds a space' in done.err


def test_binary_values_may_start_with_bytes_like_a_word():
    values = np.random.default_rng(3).normal(size=(4, 20)).astype(np.float32)
    values[:, 0] = np.frombuffer(b" ab?a b?ab ?abc ", np.float32)
    values[1, 5], values[2, 5] = 1e-40, 1e30
    words = ["water", "fire", "earth", "air"]
    assert inspect(as_binary(words, values)) == inspect(as_text(words, values))


def test_big_endian_values_are_refused():
    values = np.random.default_rng(2).normal(size=(5, 20)).astype(">f4")
    assert "big-endian" in run("inspect", "--as", "vectors", "-", stdin=as_binary(values=values), status=3).err


def test_inspect_tells_vectors_from_ratings(tmp_path):
    kinds = dict.fromkeys([FORMS["fasttext"], FORMS["gzipped binary"], as_text(values=np.tile(VALUES, 9))], "vectors")
    for content, kind in (kinds | {b"ann 7 4\nbob 7 5\n": "ratings"}).items():
        (tmp_path / "file").write_bytes(content)
        assert report("inspect", tmp_path / "file")["kind"] == kind


def test_binary_vectors_are_not_taken_for_documents(model):
    content = as_binary([f"w{i}" for i in range(200)], np.random.default_rng(5).normal(size=(200, 20)).astype("f4"))
    assert "holds word vectors" in run("train", "kmeans", "-", "-k", 2, "-o", model, stdin=content, status=3).err


def test_public_vectors_load_to_their_listed_sums():
    folder = need(SHARED / "data/vectors")
    listed = re.findall(
        r"^\| (\S+) \|[^|]+\| (\d+) x (\d+) \|[^|]+\| (\S+) \|", (folder / "SOURCES.md").read_text(), re.M
    )
    assert len(listed) >= 8
    for name, words, dim, total in listed:
        got = report("inspect", "--as", "vectors", folder / name)
        assert (got["words"], got["dim"], got["sum"]) == (int(words), int(dim), pytest.approx(float(total), abs=1e-4))
