"""Labelled lines, sentences and lists of items, after a spreadsheet has saved them."""

import csv

import pytest
from helpers import report, run, table
from perceptrons import train, write
from test_saved_files import saved

LINES = ['__label__a\tsay "hi", twice', "__label__b\t__label__c\tgreen tea; pie", "__label__a\tplain"]
TEXT = ("inspect", "--as", "text", "-")


@pytest.mark.parametrize("delimiter", ",;")
def test_labels_in_a_column_of_a_csv(delimiter):
    quoted = saved(LINES, delimiter=delimiter).encode()
    assert report(*TEXT, stdin=quoted) == report(*TEXT, stdin="\n".join(LINES).encode())
    padded = (quoted + b"\n").replace(b"\n", delimiter.encode() * 2 + b"\n")
    assert report(*TEXT, stdin=padded) == report(*TEXT, stdin=quoted)
    assert run(*TEXT, stdin=quoted).err.count("warning") == 1 and "--format text" in run(*TEXT, stdin=quoted).err
    assert report(*TEXT, "--format", "text", stdin=b"__label__a,b c\n__label__a,d e\n")["labels"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "__label__Lee,A green tea\n__label__Roy,B apple pie\n" * 4,
        "__label__Paris,TX green tea\n__label__Paris,FR apple pie\n" * 4,
        "__label__New\u00a0York green tea\n__label__New\u00a0Delhi apple pie\n" * 4,
        "__label__a, green tea\n__label__b, apple pie\n",
        "__label__a green tea\n__label__a,b apple pie\n",
    ],
)
def test_labels_that_hold_a_comma_or_a_wide_space(text):
    assert report(*TEXT, stdin=text.encode())["labels"] == 2
    assert report(*TEXT, stdin=text.encode()) == report(*TEXT, "--format", "text", stdin=text.encode())


@pytest.mark.parametrize("space", "\u00a0\u202f\u3000")
def test_a_wide_space_sets_a_label_apart(space):
    text = "__label__é{0}green tea\n__label__b{0}__label__c{0} pie\nhot pot{0}__label__é{0}\n"
    assert report(*TEXT, stdin=text.format(space).encode()) == report(*TEXT, stdin=text.format(" ").encode())


TOKENS = ['5"\tNUM', '"so"\t"q"', "1,000\tNUM", "tea\tNOUN", "", 'a""b\tNOUN', '"\t"q"', "pie\tNOUN", ""] * 2
CLEAN = "".join(line.replace("\t", " ") + "\n" for line in TOKENS)


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quotes_within_tokens(delimiter, quoting, model):
    clean = train("tagger", "-", model, stdin=CLEAN.encode())
    text = saved(TOKENS, delimiter=delimiter, quoting=quoting)
    text = text.replace("\n1,000\t", '\n"1,000"\t')  # As Excel does.
    assert train("tagger", "-", model, stdin=text.encode()) == clean
    tagged = run("predict", model, "-", stdin=text.encode()).out
    assert train("tagger", "-", model, stdin=tagged.encode()) == clean


def test_quotes_as_r_escapes_them(model):
    text = "".join(" ".join('"' + own.replace('"', '\\"') + '"' for own in line.split()) + "\n" for line in TOKENS)
    assert train("tagger", "-", model, stdin=text.encode()) == train("tagger", "-", model, stdin=CLEAN.encode())


ROWS = "The DET\ncat NOUN\n\nA DET\ndog NOUN\n\nrun VERB\ngo VERB\n"
CONLL = ("inspect", "--as", "conll", "-")


@pytest.mark.parametrize(
    ("titles", "separator"),
    [
        ("Training data\nword tag\n", " "),
        ("Tagged by the night shift\n\n", " "),
        ("Training data\t\n", "\t"),
        ("Training data\nExported today\n\nword\ttag\n", "\t"),
        ("Training data,\n,\n", ","),
        ("Training data,\n,\nword,tag\n", ","),
        ("Corpus;2024\nword;tag\n", ";"),
    ],
)
def test_titles_above_sentences(titles, separator, model):
    text = titles + ROWS.replace(" ", separator)
    assert report(*CONLL, stdin=text.encode()) == report(*CONLL, stdin=ROWS.encode())
    assert "title line" in run(*CONLL, stdin=text.encode()).err
    train("tagger", "-", model, stdin=ROWS.encode())
    assert run("predict", model, "-", stdin=text.encode()).out.split() == text.split()


@pytest.mark.parametrize("header", ["", "word tag\n"])
@pytest.mark.parametrize(("separator", "ending"), [(", ", ""), (" ; ", " "), (",", ",,")])
def test_padded_sentences(header, separator, ending):
    text = (header + ROWS).replace(" ", separator).replace("\n", ending + "\n")
    assert report(*CONLL, stdin=text.encode()) == report(*CONLL, stdin=ROWS.encode())


@pytest.mark.parametrize("padding", ["", ",,"])
def test_a_last_column_that_starts_empty(padding, model):
    rows = ["The,DET,", "cat,NOUN,pet", "", "A,DET,", "dog,NOUN,"]
    text = "".join(row + padding + "\n" for row in rows)
    moved = "The,,DET\ncat,pet,NOUN\n\nA,,DET\ndog,,NOUN\n"
    train("tagger", "-", model, "--tag-column", 2, stdin=text.encode())
    assert "column3[0]" in run("export", model, "templates", "-o", "-").out
    counts = report(*CONLL, "--tag-column", 2, stdin=text.encode()), report(*CONLL, stdin=moved.encode())
    assert all(counts[0][key] == counts[1][key] for key in ("sentences", "tokens", "tags"))


def test_an_empty_last_column_receives_the_tags(model):
    train("tagger", "-", model, stdin=ROWS.encode())
    assert run("predict", model, "-", "--format", "csv", stdin=b"The,\ncat,\n").out == "The,DET\ncat,NOUN\n"


def test_a_title_that_may_be_a_token():
    text = b"Training data\n\n" + ROWS.encode()
    assert '"Training", has the tag "data"; give --header' in run(*CONLL, stdin=text).err
    assert report(*CONLL, "--header", stdin=text) == report(*CONLL, stdin=ROWS.encode())
    assert "warning" not in run(*CONLL, "--no-header", stdin=text).err + run(*CONLL, stdin=ROWS.encode()).err


@pytest.mark.parametrize("first", ["The\n", "New York NOUN\n\n"])
def test_a_broken_first_token_is_no_title(first):
    run(*CONLL, stdin=(first + ROWS).encode(), status=3)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('movieId,title\ni5,"Tea, The"\ni9,Pie\n', ""),
        ("Stock;;\n\nshelf;Item;left\n1;i5;2,5\n;;\n2;i9;\n", ""),
        ("left\tsku\n3\ti5\n4\ti9\n", "--items-column sku"),
        ("i5::Tea, The\ni9::Pie\n", "--items-column 1"),
        ("i5 The Long Walk\ni9 Pie\n", "--items-column 1"),
        ("sku\ni5\ni9\n", "--items-column sku"),
        ("id!sku\n1!i5\n2!i9\n", "--item-column sku --separator !"),
    ],
)
def test_items_from_a_table(small_model, tmp_path, text, flags):
    items = ("--items", write(tmp_path / "items", text), *flags.split())
    ratings = b"user!sku!rating\nu1!i1!3\n" if "!" in text else b"u1,i1,3\n"
    done = run("recommend", small_model, "-", *items, stdin=ratings)
    assert sorted(row.split("\t")[1] for row in done.out.splitlines()) == ["i5", "i9"] and "warning" not in done.err
    if "!" not in text:
        assert [row[1] for row in table("similar", small_model, "--item", "i5", *items)] == ["i9"]


def test_items_that_hold_separators(model, tmp_path):
    train("mf", "-", model, stdin=b"u\tTea, The\t1\nu\tPie, A\t2\nu\tjam\t3\n")
    words = ("similar", model, "--item", "jam", "--items", tmp_path / "items")
    write(tmp_path / "items", "Tea, The\nPie, A\n")
    assert {row[1] for row in table(*words)} == {"Tea, The", "Pie, A"}
    write(tmp_path / "items", "jam,3\n")
    assert "--items-column" in run(*words, status=3).err


def test_an_unclosed_quote_in_a_table_of_items(small_model, tmp_path):
    items = write(tmp_path / "items", 'movieId,title\ni5,"Tea\ni9,Pie\n')
    assert f"{items}:2: the quote" in run("similar", small_model, "--item", "i5", "--items", items, status=3).err


def test_an_unclosed_quote_in_a_table_to_tag(model, tmp_path):
    run("train", "tagger", write(tmp_path / "tagged", ROWS), "-o", model)
    texts = write(tmp_path / "texts", 'id\ttext\n1\t"red cat is here\n2\tblue dog is here\n')
    assert f"{texts}:2: the quote" in run("predict", model, texts, status=3).err
    assert "dog" in run("predict", model, texts, "--no-quoting").out
