"""Documents: the tokenizer, TF-IDF against scikit-learn's, and topics."""

import csv
import json
import unicodedata

import numpy as np
import pytest
import scipy.sparse
from helpers import learnt, report, run, table
from perceptrons import conversation
from sklearn.feature_extraction.text import TfidfVectorizer

TOPICS = [[f"{stem}{letter}" for letter in "abcdefghijkl"] for stem in ("bank", "crop", "disk", "fish", "golf")]
COMMON = ["the", "of", "and", "a"]


def planted(count, seed=1):
    """Document i is about topic i % 5, among common words and rare ones."""
    rng = np.random.default_rng(seed)
    parts = (
        [*rng.choice(TOPICS[i % 5], 7), *rng.choice(COMMON, 6), f"rare{rng.integers(count)}"] for i in range(count)
    )
    return [" ".join(rng.permutation(words)) for words in parts]


def write_lines(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def terms_of(data, *flags, **options):
    return [row[0] for row in table("export", data, "column_names", *flags, **options)]


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("data") / "documents.txt", planted(200))


@pytest.fixture(scope="module")
def topics(documents):
    run("train", "kmeans", documents, "-k", 5, "--restarts", 3, "-o", documents.with_suffix(".rowfit"))
    return documents.with_suffix(".rowfit")


def vectorizer(ngrams=1, min_count=2, max_share=1.0, stop_words=()):
    """Unlike scikit-learn's, an n-gram never spans a stop word: it is dropped."""
    split = TfidfVectorizer(token_pattern=r"[a-z0-9]+", ngram_range=(1, ngrams)).build_analyzer()

    def analyze(text):
        return [term for term in split(text) if set(stop_words).isdisjoint(term.split())]

    return TfidfVectorizer(analyzer=analyze, sublinear_tf=True, min_df=min_count, max_df=max_share)


def flags_of(options, tmp_path):
    if "stop_words" in options:
        options = options | {"stop_words": write_lines(tmp_path / "stop.txt", map(str.upper, options["stop_words"]))}
    return [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]


OPTIONS = [
    {},
    {"min_count": 1},
    {"ngrams": 3},
    {"min_count": 18, "max_share": 0.1},
    {"stop_words": ["the", "banka", "absent"]},
    {"ngrams": 2, "min_count": 3, "max_share": 0.5, "stop_words": ["of", "cropb"]},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_tfidf_is_scikit_learns(documents, tmp_path, options):
    flags, wanted = flags_of(options, tmp_path), vectorizer(**options)
    rows = wanted.fit_transform(planted(200)).toarray()
    terms = terms_of(documents, *flags)
    assert sorted(terms) == wanted.get_feature_names_out().tolist()
    run("export", documents, "-o", tmp_path / "x.npz", *flags)
    got = scipy.sparse.load_npz(tmp_path / "x.npz").toarray()
    np.testing.assert_allclose(got, rows[:, [wanted.vocabulary_[term] for term in terms]], rtol=1e-6)


def uneven(count, seed, words=40):
    """Of 0 to 19 words, of which some are two tokens and some are none."""
    rng = np.random.default_rng(seed)
    choices = np.array(["--", "w1-w2", "W3,", *(f"w{i}" for i in range(words))])
    picks = choices[(len(choices) ** rng.random((count, 19))).astype(int) - 1].tolist()
    return [" ".join(["!", *row[:size]]) for row, size in zip(picks, rng.integers(20, size=count), strict=True)]


def assert_weighed_as_by_scikit_learn(texts, tmp_path, threads, **options):
    data, wanted = write_lines(tmp_path / "texts", texts), vectorizer(**options)
    rows, flags = wanted.fit_transform(texts), ("--format", "text", *flags_of(options, tmp_path))
    terms = terms_of(data, *flags, "-j", 1)
    assert sorted(terms) == wanted.get_feature_names_out().tolist()
    for count in threads:
        run("export", data, "-o", tmp_path / "x.npz", *flags, "-j", count)
        got = scipy.sparse.load_npz(tmp_path / "x.npz")
        assert abs(got - rows[:, [wanted.vocabulary_[term] for term in terms]]).max() < 1e-6


@pytest.mark.parametrize("ngrams", range(2, 9))
def test_runs_of_each_length(ngrams, tmp_path):
    assert_weighed_as_by_scikit_learn(uneven(300, ngrams), tmp_path, [1], ngrams=ngrams, min_count=1)


@pytest.mark.parametrize(("ngrams", "words"), [(1, 9000), (2, 150)])
def test_terms_on_threads(ngrams, words, tmp_path):
    """Over 2^17 words, with more than 2^13 terms."""
    assert_weighed_as_by_scikit_learn(uneven(24_000, 1, words), tmp_path, [1, 5], ngrams=ngrams, max_share=0.2)


def test_runs_in_blocks_with_few_tokens_or_none(model, tmp_path):
    labelled = (f"__label__{i % 3} {text}" for i, text in enumerate(uneven(200, 1)))
    run("train", "classifier", write_lines(tmp_path / "texts", labelled), "--ngrams", 3, "-o", model)
    texts = ["?", "w0", "w0 w1", "unheard of", "w1-w2 w0 -- W3,"]
    together = run("predict", model, write_lines(tmp_path / "later", texts), "--format", "text", "--scores").out
    with conversation("predict", model, "-", "--format", "text", "--scores") as ask:
        assert "".join(ask(text + "\n", 1) for text in texts) == together


@pytest.mark.parametrize("options", [{"max_share": 1.0}, OPTIONS[-1]], ids=str)
def test_new_text_is_weighed_as_in_training(documents, model, tmp_path, options):
    later, wanted = [text + " unheard-of" for text in planted(30, seed=2)], vectorizer(**options).fit(planted(200))
    run("train", "kmeans", documents, "-k", 5, "-o", model, *flags_of(options, tmp_path))
    (tmp_path / "stop.txt").unlink(missing_ok=True)
    run("export", model, "centroids", "-o", tmp_path / "centroids.npy")
    columns = [wanted.vocabulary_[row[0]] for row in table("export", model, "vocabulary")]
    cosines = wanted.transform(later).toarray()[:, columns] @ np.load(tmp_path / "centroids.npy").T
    got = np.array(table("predict", model, write_lines(tmp_path / "later.txt", later), "--scores"), float)
    assert got[:, 0].tolist() == cosines.argmax(1).tolist()
    np.testing.assert_allclose(got[:, 1], cosines.max(1), rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Hello, WORLD! (hello)", "hello world"),
        ("don't e-mail x_y 3.14 a/b R2D2", "don t e mail x y 3 14 a b r2d2"),
        ("don’t “quote” this—that… ¿qué? «so»", "don t quote this that qué so"),
        ("Straße STRASSE ΟΔΟΣ οδος ПРИВЕТ Привет", "strasse οδοσ привет"),
        (unicodedata.normalize("NFD", "Café ÅNGSTRÖM 한국어") + " café ångström 한국어", "café ångström 한국어"),
        ("ﬁne ＦＩＮＥ fine", "fine"),
        ("one\u00a0two\u3000three\u2028four", "one two three four"),
        ("hy\u00adphen hyphen", "hyphen"),
        ("我爱北京，GPU很快。", "我 爱 北 京 gpu 很 快"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("good👍👎bad", "good 👍 👎 bad"),
        ("X" * 64 + " " + "Y" * 65, "x" * 64 + " " + "y" * 65),
    ],
)
def test_tokens(text, terms):
    assert terms_of("-", "--format", "text", stdin=text.encode() + b"\n") == terms.split()


@pytest.mark.parametrize("sign", "®©™", ids=ascii)
def test_a_sign_is_no_part_of_the_word_before_it(sign):
    assert terms_of("-", "--format", "text", stdin=f"Windows{sign}\n".encode())[0] == "windows"


def test_invalid_utf8_is_kept_and_reported(model):
    text = b"CAF\xe9, ol\xe9\ncaf\xe9 \xff\xfe\nplain words\n"
    assert "not UTF-8" in run("train", "kmeans", "-", "--format", "text", "-k", 2, "-o", model, stdin=text).err
    assert run("export", model, "vocabulary").out.split() == [r"caf\xe9", r"ol\xe9", r"\xff\xfe", "plain", "words"]
    assert r"caf\xe9" in [word for cluster in report("inspect", model)["clusters"] for word in cluster["top"]]
    first, second, third = table("predict", model, "-", stdin=text)
    assert first == second != third


def test_planted_topics_are_found(topics, tmp_path):
    clusters = report("inspect", topics)["clusters"]
    assert sorted(sorted({word[:4] for word in cluster["top"]}) for cluster in clusters) == [
        [words[0][:4]] for words in TOPICS
    ]
    assert [cluster["size"] for cluster in clusters] == [40] * 5
    labelled = [f"__label__{i % 5} {text}" for i, text in enumerate(planted(50, seed=3))]
    assert report("eval", topics, write_lines(tmp_path / "labelled.txt", labelled))["nmi"] == pytest.approx(1)


def cluster_of(topics, stem):
    return next(str(own["cluster"]) for own in report("inspect", topics)["clusters"] if own["top"][0].startswith(stem))


def test_each_line_has_its_answer(topics):
    bank, fish = cluster_of(topics, "bank"), cluster_of(topics, "fish")
    done = run("predict", topics, "-", stdin=b"\nBANKA, bankb!\r\n\n  \nunheard words\nfisha\n\n")
    assert done.out.split("\n") == ["", bank, "", "", "-1", fish, "", ""] and "1 row with no word" in done.err
    assert run("predict", topics, "-", stdin=b"fisha").out == fish + "\n"
    assert run("predict", topics, "-", stdin=b"1 2 3\n4 5 6\n").out == "-1\n-1\n"


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def test_a_table_of_documents(topics, model, tmp_path):
    rows = [(f"{i:04}", text.replace(" ", ',\n"', 1), f"topic {i % 5}") for i, text in enumerate(planted(200))]
    data = write_csv(tmp_path / "tickets.csv", [("ticket", "body", "team"), *rows])
    columns = ("--text-column", "body", "--id-column", "ticket", "--label-column", "team")
    run("train", "kmeans", data, *columns, "-k", 5, "--restarts", 3, "-o", model)
    assert learnt(model) == learnt(topics)
    clusters = [cluster_of(topics, words[0][:4]) for words in TOPICS]
    assert table("predict", model, data) == [[f"{i:04}", clusters[i % 5]] for i in range(200)]
    assert report("eval", model, data, *columns)["nmi"] == pytest.approx(1)


def test_an_empty_cell_keeps_its_row(topics, tmp_path):
    data = write_csv(tmp_path / "in.csv", [("id", "text"), ("a", ""), ("b", "fisha"), ("b", "fishb")])
    fish = cluster_of(topics, "fish")
    got = table("predict", topics, data, "--text-column", "text", "--id-column", "id")
    assert got == [["a", "-1"], ["b", fish], ["b", fish]]


@pytest.mark.parametrize("command", ["predict", "transform"])
def test_hostile_ids(topics, tmp_path, command):
    plain = ["a,b", 'say "hi"', "x;y", "é北", "-5", "007"]
    formulas, controls = ["=1+1", "@SUM(A1)", "+A1", "-A1"], ["tab\there", "two\nlines", "\x1b[2J"]
    data = write_csv(tmp_path / "in.csv", [("id", "text"), *((name, "golfa") for name in plain + formulas + controls)])
    words = (command, topics, data, "--text-column", "text", "--id-column", "id")
    escaped = [r"tab\x09here", r"two\x0alines", r"\x1b[2J"]
    assert [row[0] for row in table(*words)] == plain + formulas + escaped
    assert [json.loads(line)["id"] for line in run(*words, "--json").out.splitlines()] == plain + formulas + controls
    run(*words, "-o", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows[1:]] == plain + [f"\\x{ord(name[0]):02x}{name[1:]}" for name in formulas] + escaped
    assert len({len(row) for row in rows}) == 1


@pytest.mark.parametrize("suffix", ["npy", "txt", "csv", "tsv", "npz", "svm"])
def test_exported_topics_start_a_run_that_has_converged(documents, topics, model, tmp_path, suffix):
    start = tmp_path / f"centroids.{suffix}"
    run("export", topics, "centroids", "-o", start)
    run("train", "kmeans", documents, "--init", start, "--max-iter", 1, "-o", model)
    assert report("inspect", model)["clusters"] == report("inspect", topics)["clusters"]


def test_documents_may_be_the_start(documents, model, tmp_path):
    start = write_lines(tmp_path / "start.txt", (" ".join(words[:3]) for words in TOPICS))
    run("train", "kmeans", documents, "--init", start, "-o", model)
    assert table("predict", model, documents) == [[str(i % 5)] for i in range(200)]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("--min-count", 999), 3, "no word that passes --min-count 999"),
        (("--max-share", 0), 3, "--max-share 0"),
        (("--standardize",), 2, "read as documents"),
        (("--stop-words", "no-such-file.txt"), 3, "no-such-file.txt"),
    ],
)
def test_options_that_leave_nothing_to_cluster(documents, model, flags, status, message):
    assert message in run("train", "kmeans", documents, "-o", model, *flags, status=status).err


def test_the_default_share_keeps_a_topic_that_most_documents_have(tmp_path, model):
    rng = np.random.default_rng(1)
    lines = [" ".join(rng.choice(TOPICS[max(i % 20 - 15, 0)], 9)) + " the kind regards" for i in range(400)]
    done = run("train", "kmeans", write_lines(tmp_path / "mail", lines), "-k", 5, "-o", model)
    assert "left out" not in done.err and "such as kind, regards" in done.err
    got = report("inspect", model)
    assert got["options"]["max_share"] == 0.8 and got["options"]["stop_words"] == "english"
    assert {cluster["top"][0][:4] for cluster in got["clusters"]} >= {"bank"}


def test_a_verse_is_not_libsvm_to_a_model_of_text(tmp_path, model):
    run("train", "kmeans", write_lines(tmp_path / "lines", ["john wrote", "paul said"]), "-k", 2, "-o", model)
    assert table("predict", model, "-", stdin=b"John 3:16") == table("predict", model, "-", stdin=b"john")


def test_endless_combining_marks_are_one_word():
    assert report("inspect", "--as", "text", "-", stdin=("x" + "\u0301\u0323" * 400_000).encode())["cols"] == 1


def test_an_empty_document_alone_in_its_row():
    assert report("inspect", "-", "--text-column", "text", stdin=b'text\nx y\n""\n\np q\n')["rows"] == 3


def test_tab_separated_text_without_quoting():
    words = ("inspect", "-", "--text-column", "text")
    unclosed = b'id\ttext\n1\t"Hi\n2\tgood\n'
    assert "--no-quoting" in run(*words, stdin=unclosed, status=3).err
    assert "--no-quoting" in run(*words, stdin=unclosed + b'3\tsay 5"\n').err
    assert report(*words, "--no-quoting", stdin=unclosed + b'3\tsay 5"\n')["rows"] == 3


def test_no_quoting_applies_to_labelled_lines():
    def digest(line, *flags):
        return report("inspect", "--as", "text", "-", *flags, stdin=line)["digest"]

    quoted = b'__label__a\t"red ""cat"""\n'
    assert digest(quoted) == digest(b'__label__a red "cat"\n')
    assert digest(quoted, "--no-quoting") == digest(quoted.replace(b"\t", b" ")) != digest(quoted)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("last", ['blue dog is "here" too', "blue dog is here too"])
@pytest.mark.parametrize("rows", [0, 2000])
def test_an_unclosed_quote_does_not_turn_a_table_into_lines(tmp_path, separator, last, rows):
    lines = ["label\ttext", 'a\t"red cat is here now', *["a\tgreen hen is here too"] * rows, f"b\t{last}"]
    path = write_lines(tmp_path / "q", [line.replace("\t", separator) for line in lines])
    for flags in (["--as", "text"], ["--as", "matrix"]):
        said = run("inspect", *flags, path, status=3).err
        assert f"{path}:2: the quote that opens column 2 is never closed" in said and "--no-quoting" in said
    got = report("inspect", "--as", "text", path, "--no-quoting")
    assert (got["rows"], got["labels"]) == (rows + 2, 2)


@pytest.mark.parametrize("rows", [3, 2000])
def test_an_unclosed_quote_in_the_first_row(tmp_path, rows):
    path = write_lines(tmp_path / "q", ['a\t"red cat is here now', *["b\tblue dog is here too"] * rows])
    assert f"{path}:1: " in run("inspect", "--as", "text", path, status=3).err
    assert f"{path}:1: the quote" in run("inspect", path, "--text-column", 2, status=3).err


def test_an_unclosed_quote_in_plain_or_labelled_lines_is_text():
    prose = b'It was late, and cold.\n"Come in, he said.\nShe did, at last.\nThe door, too, shut.\n'
    labelled = b'__label__a\t"red cat is here\n__label__b\tblue dog\n__label__a\thens are here\n__label__b\tno\n'
    for lines in (prose, labelled):
        assert report("inspect", "--as", "text", "-", stdin=lines)["rows"] == 4
