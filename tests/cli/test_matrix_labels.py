"""Labels as fastText and SVMlight write them, and through every export."""

import csv
import json

import pytest
from helpers import report, run, table
from sklearn.datasets import load_svmlight_file

TABLE = 'a,b,y\n1,2,"q, r: #1"\n3,4,__label__p\n5,6,é\\x41\n7,8,10\n'


def rows_of(*words, **options):
    return [json.loads(line) for line in run("export", *words, "--json", **options).out.splitlines()]


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt"])
def test_a_table_reads_back_with_its_labels(here, extension):
    data, out = here.write("in.csv", 'y,a,b\n"p, q",1,2\n,3,4\n7,5,6\n'), here.path / f"out.{extension}"
    run("export", data, "--label-column", "y", "-o", out)
    assert rows_of(out, "--label-column", 3 if extension == "txt" else "y") == [
        {"values": [1, 2], "labels": ["p, q"]},
        {"values": [3, 4], "labels": []},
        {"values": [5, 6], "labels": ["7"]},
    ]


def test_the_labels_get_a_heading_of_their_own(here):
    run("export", here.write("in.txt", "__label__a label\n__label__b tea\n"), "-o", out := here.path / "out.csv")
    assert list(csv.reader(out.read_text().splitlines())) == [
        ["label", "tea", "label2"],
        ["1", "0", "a"],
        ["0", "1", "b"],
    ]


def test_what_a_format_cannot_hold_is_told(here):
    data = here.write("in.svm", "1,2 1:5\n3 1:6\n")
    done = run("export", data)
    assert done.out == "5\t1,2\n6\t3\n" and "joined by commas" in done.err
    assert "no room for the labels" in run("export", data, "-o", here.path / "out.npz").err
    assert table("export", here.write("in.svm", "0 1:5\n0 1:6\n")) == [["5"], ["6"]]


def test_text_labels_are_numbered_for_scikit_learn_and_read_back(here):
    data, out = here.write("in.csv", TABLE), here.path / "out.svm"
    run("export", data, "--label-column", "y", "-o", out)
    cells, numbers = load_svmlight_file(out)
    assert cells.toarray().tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]] and numbers.tolist() == [2, 1, 3, 0]
    assert rows_of(out) == rows_of(data, "--label-column", "y")


def test_several_text_labels_and_row_names_in_libsvm(here):
    run("export", here.write("in.txt", "__label__b __label__a x\ny\n"), "-o", out := here.path / "out.svm")
    assert load_svmlight_file(out, multilabel=True)[1] == [(0, 1), ()]
    assert [row["labels"] for row in rows_of(out)] == [["b", "a"], []]
    run("export", here.write("in.csv", ",a\nfirst row,1\n"), "-o", out)
    assert out.read_text() == "0 1:1 # id first\\x20row\n"


def test_a_label_that_was_changed_is_not_renamed(here):
    assert rows_of(here.write("in.svm", "1 1:1 # labels 0=ham\n"))[0]["labels"] == ["1"]


def test_svmlight_attributes_are_no_features(here):
    data = here.write("in.svm", "1 cost:2.5 qid:3 1:5\n-1 sid:1 cost:1 2:6\n")
    assert rows_of(data) == [{"values": [5, 0], "labels": ["1"]}, {"values": [0, 6], "labels": ["-1"]}]
    assert "skipped 1 cost factor" in run("inspect", data).err
    assert "cost:x" in run("inspect", here.write("in.svm", "1 1:5 2:1 cost:x\n"), status=3).err


def test_the_prefix_inside_a_word_is_text(here):
    data = here.write("in.txt", "__label__a foo__label__bar\n__label__b__label__c é__label__x a/__label__y\n")
    assert report("inspect", data).items() >= {"rows": 2, "tokens": 3}.items()
    assert table("export", data, "labels") == [["a"], ["b__label__c"]]
    assert report("inspect", "--as", "matrix", here.write("in.csv", "a,is__label__b\n1,2\n"))["cols"] == 2
    for hidden in '"__label__a tea"', "7,__label__a tea", "tea \u200b__label__a":
        assert "inside the word" in run("inspect", here.write("in.txt", f"__label__b pie\n{hidden}\n"), status=3).err


def test_labels_under_other_names_are_refused(here):
    data = here.write("in.csv", ",x\nann,1\nbob,2\n")
    assert "no key" in run("export", data, "--labels", here.write("l", "cat,p\ndan,q\n"), status=3).err
    assert table("export", data, "labels", "--labels", here.write("l", "2,p\n1,q\n")) == [["q"], ["p"]]


@pytest.mark.parametrize("header", ["", "id,label\n"], ids=["bare", "headed"])
@pytest.mark.parametrize("key", ["r{}", "{}"], ids=["names", "numbers"])
@pytest.mark.parametrize("at", [0, 1, 250, 299])
@pytest.mark.parametrize(("line", "cause"), [('{},"p', "never closed"), ("{}", "has 1 field")], ids=["quote", "short"])
def test_a_faulty_line_among_keys_is_refused(here, header, key, at, line, cause):
    data = here.write("in.csv", "".join(f"r{row},{row}\n" if "r" in key else f"{row},1\n" for row in range(300)))
    keys = [key.format(row * 7 % 300) for row in range(300)]
    lines = [f"{own},{'pq'[row % 2]}" for row, own in enumerate(keys)]
    lines[at] = line.format(keys[at])
    said = run("export", data, "labels", "--labels", here.write("l", header + "\n".join(lines) + "\n"), status=3).err
    assert f"/l:{at + 1 + bool(header)}: " in said and cause in said


@pytest.mark.parametrize("header", ["", "name,label\n"], ids=["bare", "headed"])
def test_a_key_may_repeat_only_as_the_rows_do(here, header):
    labels = here.write("l", header + "a,p\nb,q\nc,p\nd,q\nb,p\ne,q\n")
    data = here.write("in.csv", ",x\n" + "".join(f"{name},1\n" for name in "abcdbe"))
    assert run("export", data, "labels", "--labels", labels).out.split() == list("pqpqpq")
    data = here.write("in.csv", ",x\n" + "".join(f"{name},1\n" for name in "fedcba"))
    assert '"b" is given more than once' in run("export", data, "labels", "--labels", labels, status=3).err


@pytest.mark.parametrize(
    "kinds", [["1,2", "1,3", "4", "2,5"], ["New York", "Salt Lake City", "Los Angeles", '7" disc']]
)
def test_labels_with_punctuation_are_no_faulty_table(here, kinds):
    data, labels = here.write("in.csv", "1,2\n" * 12), here.write("l", "\n".join(kinds * 3))
    assert [row["labels"] for row in rows_of(data, "--labels", labels)] == [[kind] for kind in kinds * 3]


@pytest.mark.parametrize("head", ["My plant list\n", "Plants\nname,kind\n"])
def test_keys_below_a_title(here, head):
    data, labels = here.write("in.csv", ",x\na,1\nb,2\nc,3\n"), here.write("l", head + "c,q\na,p\nb,p\n")
    assert run("export", data, "labels", "--labels", labels).out.split() == ["p", "p", "q"]


@pytest.mark.parametrize("at", [0, 1, 7])
def test_one_label_that_starts_with_a_number_is_no_key(here, at):
    kinds = ["1 star" if row == at else "pq"[row % 2] for row in range(8)]
    data, labels = here.write("in.csv", "1,2\n" * 8), here.write("l", "\n".join(kinds))
    assert run("export", data, "labels", "--labels", labels).out.splitlines() == kinds
