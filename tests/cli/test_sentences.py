"""Reading sentences, and writing them back with their tags."""

import gzip
import json
import resource

import pytest
from helpers import report, run
from perceptrons import as_columns, conversation, make_sentences, train, write

COLUMNS = "The DT B-NP\ncat NN I-NP\nsat VB O\n\n# SYM O\n1\\/2 CD B-NP\n\n"
CONLLU = """# text = The cat's
1\tThe\tthe\tDET\tDT\t_\t2\tdet\t_\t_
2-3\tcat's\t_\t_\t_\t_\t_\t_\t_\t_
2\tcat\tcat\tNOUN\tNN\t_\t0\troot\t_\tSpaceAfter=No
3\t's\tbe\tAUX\tVBZ\t_\t2\tcop\t_\t_
3.1\tgone\tgo\tVERB\tVBN\t_\t_\t_\t2:x\t_

"""
BLANKED = CONLLU.replace("DET", "_").replace("NOUN", "_").replace("AUX", "_")
TAGGED_WORDS = "The\tB-NP\ncat\tI-NP\nsat\tO\n\n"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taggers")
    plans = {
        "columns": (COLUMNS,),
        "words": (COLUMNS, "--feature-columns", "none"),
        "middle": (COLUMNS, "--tag-column", 2),
        "upos": (CONLLU,),
        "stops": ("The D\ncat N\nsat V\n. .\n\ncat N\n. .\n\ncat N\n, P\n\ncat N\n",),
        "hints": ("x p1 A\nx p2 B\n\nx p2 B\nx p1 A\n",),
        "numbered": ("1 x p1 A\n2 x p2 B\n\n1 x p2 B\n2 x p1 A\n",),
        "xpos": (CONLLU, "--tag-column", "XPOS", "--feature-columns", "lemma"),
    }
    for name, (text, *flags) in plans.items():
        train("tagger", write(folder / "data", text), folder / name, *flags)
    return folder


def without(column, text):
    return "".join(
        " ".join(own for i, own in enumerate(line.split()) if i != column) + "\n" for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "text",
    [
        COLUMNS.replace(" ", "\t"),
        COLUMNS.replace(" ", "   ").replace("\n", " \r\n"),
        COLUMNS.replace("\n", "\r"),
        "\ufeff" + COLUMNS.strip(),
        "\n\n" + COLUMNS.replace("\n\n", "\n \t\n\n"),
        "-DOCSTART- -X- O\n\n" + COLUMNS,
        "# sent_id = 1\n" + COLUMNS,
        "Word POS Tag\n" + COLUMNS,
        "1 The DT B-NP\n2 cat NN I-NP\n3 sat VB O\n\n1 # SYM O\n2 1\\/2 CD B-NP\n",
        gzip.compress(COLUMNS.encode(), mtime=0),
        "# newdoc\n#doc1\n#one of four words\n" + COLUMNS,
        "token pos_tag ner_tag\n" + COLUMNS,
        "label pos word\n" + "".join(" ".join(line.split()[::-1]) + "\n" for line in COLUMNS.splitlines()),
        COLUMNS.replace(" ", ","),
        "".join(";".join(f'"{field}"' for field in line.split()) + "\n" for line in COLUMNS.splitlines()),
    ],
    ids=range(15),
)
def test_columns_as_people_save_them(text, tmp_path):
    clean = report("inspect", write(tmp_path / "clean", COLUMNS))
    saved = report("inspect", "--as", "conll", write(tmp_path / "saved", text))
    assert [saved[key] for key in ("sentences", "tokens", "tags", "digest")] == [2, 5, 3, clean["digest"]]


def test_conllu_is_its_words_and_tags(tmp_path):
    pairs = report("inspect", "--as", "conll", write(tmp_path / "pairs", "The DET\ncat NOUN\n's AUX\n"))
    assert report("inspect", write(tmp_path / "data", CONLLU)) | {"columns": 2} == pairs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a O\nNew York B\n", "data:2: this row has 3 columns, but the first token has 2"),
        ("a\tx\tO\nb\ty\t\n", "data:2: this row has 2 columns"),
        (CONLLU.replace("\tdet", ""), "data:2:"),
        ("\n\n", "no data rows"),
        ("a B-X me\nb O you\n", "column 2 or in column 3; choose with --tag-column"),
    ],
    ids=range(5),
)
def test_bad_rows(text, message, tmp_path):
    assert (
        message
        in run(
            "inspect", "--format", "conllu" if "DET" in text else "conll", write(tmp_path / "data", text), status=3
        ).err
    )


@pytest.mark.parametrize(
    ("name", "text", "tagged"),
    [
        ("columns", COLUMNS.replace("B-NP", "O").replace("I-NP", "?"), COLUMNS),
        ("columns", without(2, COLUMNS), COLUMNS),
        ("columns", "-DOCSTART- -X- O\n\nThe  DT  x\r\n", "-DOCSTART- -X- O\n\nThe  DT  B-NP\n"),
        ("middle", without(1, COLUMNS), COLUMNS),
        ("words", without(2, COLUMNS), COLUMNS),
        ("words", without(1, COLUMNS).replace("I-NP", "O"), without(1, COLUMNS)),
        ("words", "The\ncat\nsat\n\n", TAGGED_WORDS),
        ("words", "The cat sat\n\nThe  cat sat", TAGGED_WORDS + "\n" + TAGGED_WORDS),
        ("words", "word\tpos\nThe\tDT\n", "word\tpos\ttag\nThe\tDT\tB-NP\n"),
        ("upos", BLANKED, CONLLU),
        ("upos", "The cat 's\n", "The\tDET\ncat\tNOUN\n's\tAUX\n\n"),
        ("xpos", CONLLU.replace("\tNN\t", "\t_\t"), CONLLU),
        ("stops", "The cat sat .\nThe cat .\n", "The\tD\ncat\tN\nsat\tV\n.\t.\n\nThe\tD\ncat\tN\n.\t.\n\n"),
        ("stops", "cat .\n", "cat\tN\n.\t.\n\n"),
        ("stops", "cat\ncat\ncat\ncat\nThe cat\n", "cat\tN\n\n" * 4 + "The\tD\ncat\tN\n\n"),
        ("stops", 'The,N\ncat,N\n",",V\n', 'The,D\ncat,N\n",",P\n'),
        ("stops", "1\tThe\n2\tcat\n", "1\tThe\tD\n2\tcat\tN\n"),
        ("upos", "1 The\n2 cat\n", "1 The DET\n2 cat NOUN\n"),
        ("hints", "1 x p1 ?\n2 x p2 ?\n", "1 x p1 A\n2 x p2 B\n"),
        ("hints", "1 x p2\n2 x p1\n", "1 x p2 B\n2 x p1 A\n"),
        ("hints", "tag pos word\n? p2 x\n? p1 x\n", "tag pos word\nB p2 x\nA p1 x\n"),
        ("numbered", "x p2\nx p1\n", "x p2 B\nx p1 A\n"),
    ],
    ids=range(22),
)
def test_tags_are_written_in_place(name, text, tagged, models):
    assert run("predict", models / name, "-", stdin=text.encode()).out == tagged


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "columns",
            "The cat sat on the mat\nHello\n",
            "reads column 2 of the 3 that it was trained on, but this has only words",
        ),
        ("columns", "The cat\n", "this has only words"),
        ("columns", "The cat sat\n", "this has only words"),
        ("columns", without(1, COLUMNS), "this has its tags there"),
        ("columns", CONLLU, "this is CoNLL-U"),
        ("xpos", "1\tThe\t_\t_\t_\t_\t_\t_\t_\t_\n", "this has only _ there"),
        ("columns", COLUMNS * 3 + "a b c d\n", "<stdin>:22: this row has 4 columns"),
    ],
    ids=range(7),
)
def test_input_that_lacks_a_column_is_refused(name, text, message, models):
    assert message in run("predict", models / name, "-", stdin=text.encode(), status=3).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wort marke\n" + TAGGED_WORDS.replace("\t", " "), 'not read as spans, because of "marke"'),
        (CONLLU.replace("NOUN", "_"), "no tag in column 4"),
    ],
    ids=range(2),
)
def test_odd_tags_are_named(text, message, tmp_path, model):
    assert message in run("train", "tagger", write(tmp_path / "data", text), "-o", model, "-q").err


def test_eval_needs_tags(models):
    assert "--tag-column" in run("eval", models / "columns", "-", stdin=without(2, COLUMNS).encode(), status=3).err


def test_files_stay_apart(models, tmp_path):
    data = write(tmp_path / "data", "The\ncat\nsat")
    assert run("predict", models / "words", data, data).out + "\n" == TAGGED_WORDS * 2


def test_words_stay_text(models, tmp_path):
    long = "é" * 400
    line = b"\x1b[2J =1+1 caf\xe9 \\x41 a\\b " + long.encode() + b"\n"
    words = [
        row.split("\t")[0]
        for row in run("predict", models / "words", "-", "--no-tokenize", stdin=line).out.splitlines()
    ]
    assert words == ["\\x1b[2J", "=1+1", "caf\\xe9", "\\x5cx41", "a\\b", long, ""]
    assert (
        json.loads(run("predict", models / "words", "-", "--no-tokenize", "--json", stdin=line).out)["words"][4]
        == "a\\b"
    )
    run("predict", models / "words", "-", "--no-tokenize", "-o", tmp_path / "out.csv", stdin=line)
    rows = (tmp_path / "out.csv").read_text().splitlines()
    assert rows[0] == "sentence,word,tag" and rows[2].startswith("1,\\x3d1+1,")


def test_a_pipe_is_answered_sentence_by_sentence(models):
    with conversation("predict", models / "words", "-") as ask:
        assert ask("The cat sat\n", 4) == ask("The cat sat\n", 4) == TAGGED_WORDS
    with conversation("predict", models / "words", "-") as ask:
        assert ask("The\n", 0) + ask("cat\nsat\n\n", 4) == TAGGED_WORDS
    with conversation("predict", models / "upos", "-") as ask:
        assert ask(BLANKED, 7) == ask(BLANKED, 7) == CONLLU


@pytest.mark.release_build
def test_prediction_needs_constant_memory(tmp_path, model):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

    data = write(tmp_path / "data", as_columns(make_sentences(500)))
    train("tagger", data, model, "--features", write(tmp_path / "templates", "word[0]"))
    many = write(tmp_path / "many", data.read_bytes() * 700)
    assert many.stat().st_size > 24 << 20
    same = run("predict", model, many, "-j", 1, preexec_fn=limit).out == run("predict", model, data).out * 700
    assert same
