"""What each column of a table is taken for, how it is encoded, and what a model remembers of that."""

import io

import numpy as np
import pytest
from helpers import SHARED, learnt, need, report, run, table, train_kind
from perceptrons import write
from sklearn.datasets import load_digits, load_wine


def exported(text, tmp_path, *flags):
    run("export", "-", "-o", tmp_path / "out.npy", *flags, stdin=text.encode())
    names = run("export", "-", "column_names", *flags, stdin=text.encode()).out.splitlines()
    return names, np.load(tmp_path / "out.npy").tolist()


def matrix(text, *flags):
    return report("inspect", "--as", "matrix", "-", *flags, stdin=text.encode())


def test_categories_and_gaps_become_columns(tmp_path):
    names, rows = exported("x,shore\n1,north\n,south\n7,north\n4,NA\n", tmp_path)
    assert names == ["x", "shore=north", "shore=south", "x=", "shore="]
    assert rows == [[1, 1, 0, 0, 0], [4, 0, 1, 1, 0], [7, 1, 0, 0, 0], [4, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("name", "columns"),
    [("id", 2), ("OrderID", 2), ("sample_id", 2), ("label", 2), ("Class", 2), ("humid", 3), ("grid", 3), ("paid", 3)],
)
def test_ids_and_labels_are_no_features(name, columns):
    assert matrix(f"a,{name},b\n1,11,2\n2,12,4\n3,14,1\n")["cols"] == columns


def test_an_id_that_repeats_is_a_feature():
    assert matrix("a,zone_id\n1,1\n2,1\n3,2\n")["cols"] == 2


@pytest.mark.parametrize(("last", "rows"), [("Total,11,20", 4), (",11,20", 4), ("Total,5,3", 5), ("Eni,11,2", 5)])
def test_only_a_sum_is_a_row_of_totals(last, rows):
    assert matrix(f"firm,a,b\nBP,1,2\nOMV,2,4\nMOL,3,6\nYPF,5,8\n{last}\n")["rows"] == rows


@pytest.mark.parametrize("column", ["text", "region", "label"])
def test_totals_may_be_named_in_a_column_of_any_role(column):
    plain = f"age,{column}\n" + "".join(f"{age},{['north', 'south'][age % 2]}\n" for age in range(20, 40))
    for name in ("Total", "Grand Total"):
        assert matrix(f"{plain}590,{name}\n")["digest"] == matrix(plain)["digest"]
    assert matrix(f"{plain}59,Total\n")["rows"] == matrix(f"{plain}590,north\n")["rows"] == 21


def test_a_centred_column_shows_no_total():
    assert matrix("level,label\n" + "-1.5,AML\n1.5,ALL\n" * 2000)["rows"] == 4000


def test_a_sentence_is_no_name_of_totals():
    assert matrix("text,age\nmy card,1\nmy phone,2\nmy card,3\nall my cards are lost,6\n")["rows"] == 4


@pytest.mark.parametrize(("first", "rows"), [("0,1,2", 2), ("1999,2000,2001", 2), ("3,1,2", 3)])
def test_numbers_may_name_the_columns(first, rows):
    assert matrix(f"{first}\n0.5,1.5,2.5\n1.1,2.2,3.3\n")["rows"] == rows


def test_flags_choose_columns_and_pass_notes():
    plain = matrix("a,b\n1,2\n3,4\n")["digest"]
    text = 'v2\n7 7 7 7\n! "open\nk,a,note,b\n5,1,x,2\n!\n6,3,y,4\n! end\n'
    for flags in (("--columns", "a,b"), ("--drop-columns", "k", "--drop-columns", 3)):
        assert matrix(text, "--skip-lines", 2, "--comment", "!", *flags)["digest"] == plain


def test_unix_times_keep_their_seconds(tmp_path, model):
    data = write(tmp_path / "t.csv", "time\n" + "".join(f"{1_700_000_000 + own}\n" for own in (1, 2, 3, 31, 32, 33)))
    for flags in ((), ("--no-standardize",)):
        train_kind("kmeans", data, model, "-k", 2, *flags)
        assert run("predict", model, data).out.split() in (list("000111"), list("111000"))
    assert float(table("export", model, "centroids")[0][0]) == pytest.approx(1.7e9)


def tickets(count, seed, informative):
    """One of the columns tells the team, and the others are noise."""
    random, lines = np.random.default_rng(seed), ["body,plan,amount,team\n"]
    for team in random.integers(3, size=count):
        own = {name: team if name == informative else random.integers(3) for name in ("body", "plan", "amount")}
        words = [f"w{word}" for word in random.integers(300, size=6)] + [f"t{own['body']}x{random.integers(8)}"]
        lines.append(f"{' '.join(words)},p{own['plan']},{1e6 * (own['amount'] + random.normal() / 8):.2f},{team}\n")
    return "".join(lines)


@pytest.mark.parametrize(("informative", "least"), [("body", 0.97), ("plan", 0.97), ("amount", 0.8)])
def test_no_kind_of_column_drowns_another(informative, least, tmp_path, model):
    train_kind("classifier", write(tmp_path / "t", tickets(1500, 0, informative)), model, "--label-column", "team")
    assert report("eval", model, write(tmp_path / "test", tickets(500, 1, informative)))["accuracy"] > least


def test_later_rows_need_no_flags(tmp_path, model):
    data = write(tmp_path / "t", tickets(300, 0, "plan"))
    train_kind("classifier", data, model, "--label-column", "team")
    assert run("predict", model, "-", stdin=b"amount,note,plan,body\n,x,p2,w1\n5,y,p0,new\n").out == "2\n0\n"
    assert 'lacks the column "plan"' in run("predict", model, "-", stdin=b"amount,body\n1,w1\n", status=3).err


def test_a_table_model_goes_on_with_new_categories(tmp_path, model):
    first = tmp_path / "first"
    train_kind("classifier", write(tmp_path / "t", tickets(300, 0, "plan")), first, "--label-column", "team")
    train_kind("classifier", write(tmp_path / "u", tickets(300, 1, "plan").replace("p2", "p9")), model, "--from", first)
    assert run("predict", model, "-", stdin=b"body,plan,amount\nw1,p9,1\nw1,p2,1\nw1,p0,1\n").out == "2\n2\n0\n"


def test_a_dropped_column_stays_out_under_from(tmp_path, model):
    data, first = write(tmp_path / "t", "a,leak,b,y\n1,0,5,p\n2,0,4,p\n8,1,1,q\n9,1,2,q\n"), tmp_path / "first"
    train_kind("classifier", data, first, "--label-column", "y", "--drop-columns", "leak")
    train_kind("classifier", data, model, "--from", first)
    assert run("export", model, "column_names").out.split() == ["a", "b"]


def test_a_gap_in_later_rows_is_the_training_mean(tmp_path, model):
    train_kind("kmeans", write(tmp_path / "t", "a,b\n1,10\n2,11\n8,12\n9,15\n"), model, "-k", 2, "--no-standardize")
    gap, mean = table("predict", model, "-", "--scores", stdin=b"a,b\n3,\n3,12\n")
    assert gap == mean


@pytest.mark.parametrize("kind", [("kmeans", "-k", 3), ("classifier", "--holdout", 0.2), ("rfn", "-k", 2)])
def test_a_mixed_table_gives_one_model_on_any_threads_and_files(kind, tmp_path, model):
    head, *rows = tickets(4000, 0, "body").replace(",p1,", ",,").splitlines(keepends=True)
    flags = (*kind[1:], "--label-column", 4, *(("--epochs", 2) if kind[0] == "rfn" else ()))
    expected = train_kind(kind[0], write(tmp_path / "t", head + "".join(rows)), model, *flags, "-j", 1)
    parts = write(tmp_path / "a", head + "".join(rows[:900])), write(tmp_path / "b", "".join(rows[900:]))
    assert train_kind(kind[0], parts[0], model, parts[1], *flags, "-j", 3) == expected


def test_measurements_are_scaled_and_images_are_not(tmp_path, model):
    load_wine(as_frame=True).frame.to_csv(wine := tmp_path / "wine.csv", index=False)
    train_kind("kmeans", wine, model, "-k", 3)
    assert report("eval", model, wine)["nmi"] >= 0.85
    np.savetxt(text := io.StringIO(), digits := load_digits().data, "%d", ",")
    np.save(tmp_path / "digits.npy", digits)
    expected = learnt(train_kind("kmeans", tmp_path / "digits.npy", model, "-k", 10))
    assert learnt(train_kind("kmeans", write(tmp_path / "digits.csv", text.getvalue()), model, "-k", 10)) == expected


@pytest.mark.parametrize(("name", "label", "least"), [("titanic", "Survived", 0.75), ("penguins", "species", 0.98)])
def test_public_tables(name, label, least, tmp_path, model):
    head, *rows = need(SHARED / f"data/tables/{name}.csv").read_text().splitlines(keepends=True)
    test = write(tmp_path / "test", head + "".join(rows[2::3]))
    del rows[2::3]
    train_kind("classifier", write(tmp_path / "train", head + "".join(rows)), model, "--label-column", label)
    assert report("eval", model, test)["accuracy"] >= least


def test_labels_that_differ_in_case_or_form_are_named(model):
    for first, second in (("Spam", "spam"), ("caf\u00e9", "cafe\u0301")):
        done = run("train", "classifier", "-", "-o", model, stdin=f"__label__{first} a\n__label__{second} b\n".encode())
        assert f'"{first}" and "{second}" differ only' in done.err


PAIRS = "ann,1,5\nann,3,2\nbob,2,4\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("user,1,2,3\nann,5,,2\nbob,,4,\n", ()),
        ("ann,5,,2\nbob,NA,4,\n", ("--layout", "wide", "--no-header")),
        ("user,1,2,3\nann,5,0,2\nbob,0,4,0\n", ()),
        ("ann 1.0000e+00 5\nann 3.0000e+00 2\nbob 2.0000e+00 4\n", ()),
        ("ISBN;Reader;Book-Rating\n1;ann;5\n3;ann;2\n2;bob;4\n", ()),
        ("item_id:token\tuser_id:token\trating:float\n1\tann\t5\n3\tann\t2\n2\tbob\t4\n", ()),
        ("ann,1.0,5\nann,3.0,2\n\\N,1.0,1\nbob,,1\nbob,2.0,4\n", ()),
    ],
)
def test_layouts_of_ratings(text, flags):
    got, expected = (report("inspect", "-", *own, stdin=data.encode()) for data, own in ((text, flags), (PAIRS, ())))
    assert got == expected


def test_lists_are_read_on_request():
    lists, pairs = b"a 1 2 3 4 5\nb 2 3 4 5 6\n", "".join(f"{u} {i + (u == 'b')}\n" for u in "ab" for i in range(1, 6))
    words = ("inspect", "--implicit", "-")
    assert "--layout lists" in run(*words, stdin=lists, status=3).err
    assert report(*words, "--layout", "lists", stdin=lists) == report(*words, stdin=pairs.encode())


@pytest.mark.parametrize(
    "text", ["a\t10,11\nb\t11,12\n", "user,items\na,10 11\nb,11 12\n", 'a,"[10, 11]"\nb,"[11, 12]"\n']
)
def test_a_list_may_be_in_one_cell(text):
    words = ("inspect", "--implicit", "-")
    assert "--layout lists" in run(*words, stdin=text.encode(), status=3).err
    assert report(*words, "--layout", "lists", stdin=text.encode()) == report(*words, stdin=b"a 10\na 11\nb 11\nb 12\n")


def test_a_wide_table_may_have_items_for_rows():
    found = report("inspect", "-", stdin=b"movieId,1,2,3\n10,5,,3\n20,,4,1\n")
    assert (found["users"], found["items"]) == (3, 2)


def test_an_id_answers_to_its_spelling_as_a_float(tmp_path, model):
    data = write(tmp_path / "r", "1.0,1.2e+01,5\n1.0,1.3e+01,3\n2.0,1.2e+01,4\n2.0,1.4e+01,2\n")
    train_kind("mf", data, model)
    for user in ("1", "1.0"):
        assert [row[1] for row in table("recommend", model, data, "--user", user)] == ["14"]


def test_a_model_answers_a_first_row_that_resembles_a_header(tmp_path, model):
    train_kind("kmeans", write(tmp_path / "t", "0.1,0.9\n0.2,0.8\n0.3,0.5\n"), model, "-k", 2)
    assert len(table("predict", model, "-", stdin=b"0,1\n0.1,0.9\n0.2,0.8\n")) == 3


def test_every_column_of_text_is_needed(tmp_path, model):
    train_kind("classifier", write(tmp_path / "t", "title,body,label\nred tea,hot pot,a\nold pie,cold tin,b\n"), model)
    assert 'lacks the column "body"' in run("predict", model, "-", stdin=b"title\nred tea\n", status=3).err


@pytest.mark.parametrize("header", ["", "outlook,wind,spam\n"])
def test_a_table_of_categories_alone(header):
    rows = "".join(f"{'ab'[i % 2]},{'cde'[i % 3]},{('ham', 'eggs')[i % 5 == 0]}\n" for i in range(20))
    found = report("inspect", "-", "--standardize", stdin=(header + rows).encode())
    assert (found["rows"], found["cols"]) == (20, 7)


def test_notes_on_spans_are_no_features(tmp_path, model):
    train_kind(
        "tagger", write(tmp_path / "t", "1\tAnn\tB-PER\tme\n2\tran\tO\t-\n3\toff\tO\t-\n"), model, "--tag-column", 3
    )
    assert "column" not in run("export", model, "templates").out


def test_only_an_id_column_marks_ranges():
    text = b"# global.columns = FORM NER\nrose\tO\n3.5\tB-NUM\n1990-91\tB-DATE\n"
    assert report("inspect", "--as", "conll", "-", stdin=text)["tokens"] == 3


def test_missing_ids_are_skipped_anywhere_in_a_large_file(tmp_path):
    rows = [f"u{i // 9},{'NULL' if i % 9001 == 7000 else i % 977},{i % 5}\n" for i in range(90_000)]
    kept = write(tmp_path / "kept", "".join(row for row in rows if "NULL" not in row))
    assert report("inspect", write(tmp_path / "all", "".join(rows)), "-j", 3) == report("inspect", kept)


def test_a_model_remembers_the_columns_of_ratings(tmp_path, model):
    data = write(tmp_path / "r", "rating,thing,who,liking\n1,x,a,5\n5,y,a,1\n1,x,b,5\n5,y,b,2\n")
    flags = ("--user-column", "who", "--item-column", "thing", "--rating-column", "liking")
    train_kind("mf", data, model, *flags)
    assert report("eval", model, data) == report("eval", model, data, *flags)
    assert report("eval", model, data, "--rating-column", "rating")["rmse"] > report("eval", model, data)["rmse"]


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("Ann NNP B-NP B-PER\nran VBD B-VP O\nhome NN B-NP O\n\nWe PRP B-NP O\n", False),
        ("Ann\tB-PER\tme\nran\tO\t-\n", True),
        ("Bank B-ORG O\nof I-ORG O\nRome I-ORG B-LOC\nin O O\nRome B-LOC O\n", True),
        ("B-PER Ann\nO ran\n", True),
        ("word,pos,annotator\nAnn,N,me\nran,V,you\n", True),
    ],
)
def test_the_tags_are_never_guessed(text, is_refused):
    done = run("inspect", "--as", "conll", "-", stdin=text.encode(), status=3 if is_refused else 0)
    assert ("--tag-column" in done.err) == is_refused


@pytest.mark.parametrize("every_row", [True, False])
def test_a_column_may_number_the_sentences(every_row, tmp_path, model):
    sentences = [[(f"w{(i + j) % 31}", "AB"[(i + j) % 31 % 2]) for j in range(1 + i % 9)] for i in range(20_000)]
    plain = write(tmp_path / "plain", "\n".join("".join(f"{w} {t}\n" for w, t in own) for own in sentences))
    rows = [
        f"{i if every_row or j == 0 else ''},{w},{t}" for i, own in enumerate(sentences) for j, (w, t) in enumerate(own)
    ]
    data = write(tmp_path / "t.csv", ",Sentence #,Word,Tag\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows)))
    counts = [report("inspect", "--as", "conll", own, "-j", 3) for own in (plain, data)]
    assert counts[0]["sentences"] == counts[1]["sentences"] and counts[0]["tokens"] == counts[1]["tokens"]
    train_kind("tagger", data, model, "--epochs", 2)
    assert run("predict", model, data).out == data.read_text() and report("eval", model, plain)["accuracy"] == 1


def test_a_tagger_remembers_its_column(tmp_path, model):
    data = write(tmp_path / "t", "# global.columns = ID FORM UPOS NER\n1\tAnn\tPROPN\tB-PER\n2\tran\tVERB\tO\n")
    for column, tags in (("UPOS", {"PROPN", "VERB"}), ("NER", {"PER"})):
        train_kind("tagger", data, model, "--tag-column", column)
        found = report("eval", model, data)
        assert found["accuracy"] == 1 and {own["label"] for own in found["labels"]} == tags


def test_a_start_on_the_scale_of_the_data_is_not_taken_for_deviations(tmp_path, model):
    data, start = write(tmp_path / "t", "1,100\n2,900\n1,800\n"), write(tmp_path / "start", "1,100\n2,900\n")
    assert "--no-standardize" in run("train", "kmeans", data, "--init", start, "-o", model, status=2).err
    train_kind("kmeans", data, model, "--init", start, "--no-standardize")
    assert run("predict", model, data).out == "0\n1\n1\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1,5;3.750\n2,5;950\n", "thousands"),
        ("a,b\n" + "".join(f"1,{i}.5 mm\n" for i in range(9)), "not a number"),
    ],
)
def test_numbers_that_would_be_misread_are_refused(text, cause):
    assert cause in run("inspect", "--as", "matrix", "-", stdin=text.encode(), status=3).err


def test_a_stray_blank_row_leaves_numbered_sentences_apart():
    text = b"sent_id,word,tag\n1,Ann,A\n,,\n2,We,B\n3,ran,A\n"
    assert report("inspect", "--as", "conll", "-", stdin=text)["sentences"] == 3


@pytest.mark.parametrize("padding", range(3))
def test_long_names_are_not_cut_within_a_character(model, padding):
    header = ",".join("x" * padding + letter * 30 for letter in "温度湿気圧風速量")
    rows = "".join(",".join(str(row * column % 7 + 0.5) for column in range(1, 9)) + "\n" for row in range(9))
    said = run("train", "kmeans", "-", "-k", 2, "-o", model, stdin=f"{header}\n{rows}".encode()).err
    assert "温" * 12 in said and "量" in said and "\\x" not in said and "\ufffd" not in said


def test_rows_that_are_all_wider_than_their_header_are_refused(model):
    text = b"a,b,c\nx,y,z\n1,2,3,4\n"
    said = run("train", "kmeans", "-", "-k", 1, "--header", "-o", model, stdin=text, status=3).err
    assert ":3: this row has 4 fields, but the table has 3" in said
