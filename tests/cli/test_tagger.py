"""Training and judging a tagger, from the command line."""

import csv
import itertools
import json
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from helpers import SHARED, learnt, need, report, run, table
from jobs import assert_as_plain
from perceptrons import as_columns, make_sentences, parse_columns, train, write
from safetensors.numpy import load_file

TEMPLATES = "bias\nword[0]\nsuffix1(word[-1]) column2[1]\n"


def features_of(sentence, at):
    before = sentence[at - 1][0][-1] if at > 0 else "<s>"
    after = sentence[at + 1][1] if at + 1 < len(sentence) else "</s>"
    return ["bias", f"word[0]={sentence[at][0]}", f"suffix1(word[-1])={before} column2[1]={after}"]


def cells_of(sentence, tags):
    steps = [*zip(["start", *tags], tags, strict=False), ("end", tags[-1])]
    return Counter([*steps, *((name, tag) for at, tag in enumerate(tags) for name in features_of(sentence, at))])


def plain_perceptron(sentences, tags, epochs, margin, clip):
    """With all sentences in one batch, and exhaustive search."""
    weights, sums = defaultdict(int), defaultdict(int)

    def decode(sentence, golds):
        def score(path):
            handicap = margin * sum(tag == gold for tag, gold in zip(path, golds, strict=True))
            return sum(weights[cell] * count for cell, count in cells_of(sentence, path).items()) - handicap

        return max((path[::-1] for path in itertools.product(tags, repeat=len(sentence))), key=score)

    for _ in range(epochs):
        change = Counter()
        for sentence in sentences:
            golds = [token[2] for token in sentence]
            change.update(cells_of(sentence, golds))
            change.subtract(cells_of(sentence, decode(sentence, golds)))
        for cell, amount in change.items():
            weights[cell] += max(-clip, min(clip, amount))
        for cell, weight in weights.items():
            sums[cell] += weight
    return {cell: total / epochs for cell, total in sums.items() if total}


def weights_of(model, tmp_path):
    run("export", model, "-o", tmp_path / "weights.csv")
    header, *rows = csv.reader((tmp_path / "weights.csv").read_text().splitlines())
    cells = {(name, row[0]): float(cell) for row in rows for name, cell in zip(header[1:], row[1:], strict=True)}
    tags = [row[0] for row in rows]
    for name, steps in zip([*tags, "start", "end"], load_file(model)["transitions"].tolist(), strict=True):
        cells |= {(name, tag): step for tag, step in zip(tags, steps, strict=True)}
    return {cell: weight for cell, weight in cells.items() if weight}


def test_it_matches_a_plain_perceptron(tmp_path, model):
    sentences = [[(word, hint, "t" + tag[-1]) for word, hint, tag in own[:4]] for own in make_sentences(20, types=2)]
    tags = list(dict.fromkeys(token[2] for own in sentences for token in own))
    flags = ("--features", write(tmp_path / "t", TEMPLATES), "--epochs", 4, "--batch", 20, "--margin", 3, "--clip", 2)
    train("tagger", write(tmp_path / "data", as_columns(sentences)), model, *flags)
    assert weights_of(model, tmp_path) == pytest.approx(plain_perceptron(sentences, tags, 4, 3, 2))


def spans_of(sentences):
    found = set()
    for number, sentence in enumerate(sentences):
        start, kind = 0, ""
        for at, tag in enumerate([*(token[-1] for token in sentence), "O"]):
            if tag[0] != "I" or tag[2:] != kind:
                found |= {(number, start, at, kind)} if kind else set()
                start, kind = at, tag[2:]
    return found


def test_eval_counts_spans(tmp_path, model):
    golds = make_sentences(200, types=4, seed=2)
    golds[:50] = [own[1:] or own for own in golds[:50]]  # Some spans then start with I-.
    data, test = write(tmp_path / "data", as_columns(make_sentences(100))), write(tmp_path / "test", as_columns(golds))
    last = report("train", "tagger", data, "-o", model, "--valid", test)["history"][-1]
    assert model.read_bytes() == train("tagger", data, tmp_path / "plain")
    answers, result = parse_columns(run("predict", model, test).out), report("eval", model, test)
    wanted, found = spans_of(golds), spans_of(answers)
    assert 0.3 < result["f1"] == last["valid_f1"] == pytest.approx(2 * len(wanted & found) / (len(wanted) + len(found)))
    pairs = list(zip(itertools.chain(*golds), itertools.chain(*answers), strict=True))
    assert result["accuracy"] == pytest.approx(sum(gold == answer for gold, answer in pairs) / len(pairs))
    assert result["unknown_labels"] == sum(gold[2].endswith("T4") for gold, _ in pairs)
    assert len(result["labels"]) == 4
    for own in result["labels"]:
        counts = [sum(span[3] == own["label"] for span in spans) for spans in (wanted, found, wanted & found)]
        assert [own["support"], own["predicted"], own["correct"]] == counts


@pytest.mark.parametrize(
    ("tags", "learnt"),
    [
        ("I-A I-A O I-B B-B", "B-A I-A O B-B B-B"),
        ("B-A O I-A E-A S-B", "S-A O B-A E-A S-B"),
        ("B-A L-A U-A O L-A", "B-A L-A U-A O U-A"),
        ("I-A I-A O I-B I-A", "I-A I-A O I-B I-A"),
        ("B M E S B E", "B M E S B E"),
        ("I-A X I-A B-A O", "I-A X I-A B-A O"),
    ],
)
def test_spans_are_learnt_well_formed(tags, learnt, tmp_path, model):
    data = write(
        tmp_path / "data", "".join(f"{word}{word} {tag}\n" for word, tag in zip("abcdef", tags.split(), strict=False))
    )
    assert ("well formed" in run("train", "tagger", data, "-o", model).err) == (tags != learnt)
    assert [line[0].split()[1] for line in table("predict", model, data)] == learnt.split()
    assert report("eval", model, data).get("f1") == (None if "X" in tags else 1)


def test_a_word_seen_only_inside_spans_never_starts_one_with_i(tmp_path, model):
    data = write(tmp_path / "data", "new B-X\nyork I-X\n\nin O\nnew B-Y\nyear I-Y\n\n" * 20)
    train("tagger", data, model, "--features", write(tmp_path / "t", "word[0]"))
    lines = "\n".join(" ".join(words) for words in itertools.product(["new", "york", "year", "in"], repeat=3))
    for line in run("predict", model, "-", "--json", stdin=lines.encode()).out.splitlines():
        tags = ["O", *json.loads(line)["tags"]]
        assert all(tag[0] != "I" or tag[1:] == before[1:] for before, tag in itertools.pairwise(tags))


def test_forms_follow_unicode(tmp_path, model):
    templates = write(tmp_path / "t", "word[0] lower(word[0]) shape(word[0]) prefix2(word[0]) suffix3(word[0])")
    data = write(tmp_path / "data", "E\u0301TE\u0301-20ß A\n\n東京 B\n\n".encode() + b"CAF\xc9 C\n")
    train("tagger", data, model, "--features", templates)
    values = [[part.split("=")[1] for part in own["top"][0].split()] for own in report("inspect", model)["labels"]]
    assert values == [
        ["ÉTÉ-20ß", "été-20ss", "X-dx", "ét", "0ss"],
        ["東京", "東京", "x", "東京", "東京"],
        ["CAF\\xc9", "caf\\xc9", "Xx", "ca", "af\\xc9"],
    ]


@pytest.fixture(scope="module")
def columns(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "columns", as_columns(make_sentences(30)))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\n\r\n BIAS \r\nColumn1[ +0 ]  # the word\r\nSuffix1 ( word[-1] )/column2[1]\r\nword[0]",
        TEMPLATES.replace("\n", "\r"),
        "U\nU01:%x[0,0]\nsuffix1(word[-1]), column2[1]\n\nB\n",
    ],
)
def test_templates_as_people_type_them(text, columns, tmp_path, model):
    clean = train("tagger", columns, model, "--features", write(tmp_path / "clean", TEMPLATES))
    assert train("tagger", columns, model, "--features", write(tmp_path / "typed", text)) == clean
    assert run("export", model, "templates").out == TEMPLATES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("word", "t:2: a template is"),
        ("word[101]", "offsets up to 100"),
        ("upper(word[0])", 't:2: "upper" is none of'),
        ("pos[0]", '"pos" is not word'),
        ("column3[-1]", "has the tags to learn"),
        ("U:%x[0,3]", "column 4, but the data has 3"),
        ("B01:%x[0,0]", "write U for B"),
        ("word[0]" * 9, "up to 8 parts"),
        ("\n".join(f"word[{i // 40}] word[{i % 40}]" for i in range(1024)), "at most 1024 templates"),
    ],
    ids=range(9),
)
def test_bad_templates(line, message, columns, tmp_path, model):
    templates = write(tmp_path / "t", f"bias\n{line}\n")
    assert message in run("train", "tagger", columns, "-o", model, "--features", templates, status=3).err


def test_columns_are_chosen_by_number_or_name(columns, tmp_path, model):
    train("tagger", columns, model, "--tag-column", 2, "--feature-columns", "none")
    assert all(own["label"][0] == "p" for own in report("inspect", model)["labels"])
    assert "column" not in run("export", model, "templates").out
    named = write(tmp_path / "named", "token hint chunk\n" + columns.read_text())
    by_name = train("tagger", named, model, "--tag-column", "hint", "--feature-columns", "chunk")
    assert learnt(by_name) == learnt(train("tagger", columns, model, "--tag-column", 2))
    assert "the tags to learn" in run("train", "tagger", columns, "-o", model, "--feature-columns", 3, status=2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\n", "has one column"),
        ("a O\nb O\n", 'only one tag, "O"'),
        ("".join(f"a t{i}\n" for i in range(1025)), "the limit is 1024"),
    ],
    ids=range(3),
)
def test_data_that_cannot_be_learnt(text, message, tmp_path, model):
    assert message in run("train", "tagger", write(tmp_path / "data", text), "-o", model, status=3).err


def test_from_starts_with_the_old_weights(columns, tmp_path, model):
    old, templates = tmp_path / "old", write(tmp_path / "t", TEMPLATES)
    train("tagger", columns, old, "--features", templates)
    more = write(tmp_path / "more", "zebra p0 B-NEW\n")
    train(
        "tagger",
        more,
        model,
        "--from",
        old,
        "--epochs",
        1,
        "--margin",
        100,
        "--features",
        write(templates, "shape(word[0])"),
    )
    before, after = weights_of(old, tmp_path), weights_of(model, tmp_path)
    changed = {cell[0] for cell in before.keys() | after.keys() if before.get(cell) != after.get(cell)}
    assert changed == {
        "bias",
        "start",
        "end",
        "word[0]=zebra",
        "shape(word[0])=x",
        "suffix1(word[-1])=<s> column2[1]=</s>",
    }
    assert "reads column 2" in run("train", "tagger", write(more, "a O\n"), "-o", model, "--from", old, status=3).err


@pytest.mark.release_build
@pytest.mark.parametrize(
    ("data", "test", "key", "least"),
    [
        ("conll2000/train.txt.gz", "conll2000/test.txt.gz", "f1", 0.937),
        ("ud-english-ewt/en_ewt-ud-dev.conllu.gz", "ud-english-ewt/en_ewt-ud-test.conllu.gz", "accuracy", 0.922),
        ("wnut17/wnut17train.conll", "wnut17/emerging.test.annotated", "f1", 0.177),
    ],
)
def test_public_data(data, test, key, least, model):
    train("tagger", need(SHARED / "data/tagging" / data), model)
    assert report("eval", model, SHARED / "data/tagging" / test)[key] >= least


def test_unicode_version_is_stored_only_for_text_that_depends_on_it(mpich, tmp_path, model):
    def has_version(text, *flags, to=model):
        train("tagger", write(tmp_path / "data", text), to, *flags)
        return "unicode_version" in report("inspect", to)["tensors"]

    plain, old = "a X\nb Y\n\n" * 50, tmp_path / "old"
    assert not has_version(plain) and not has_version(plain, "--from", model) and not has_version("a É\nb Y\n")
    assert not has_version(plain, "--from", Path(__file__).with_name("released") / "tagger-1.rowfit")
    assert has_version(plain + "\N{KELVIN SIGN} X\n", to=old)  # Its normal form is ASCII.
    assert_as_plain(mpich, (3,), model, "tagger", tmp_path / "data")
    assert has_version(plain, "--from", old)
