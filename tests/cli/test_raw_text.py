"""A tagger on text as people write it: tokens, offsets, spans and their confidence; and other forms of its data."""

import itertools
import json
import math
import random

import numpy as np
import pytest
from helpers import learnt, report, run, table
from jobs import assert_as_plain
from perceptrons import as_columns, make_sentences, train, write
from safetensors.numpy import load_file

NEWS = [
    "Ada|B-PER Lovelace|I-PER 's friend did n't live in London|B-LOC , Mr. Smith|B-PER said .",
    'A well-known firm paid $ 1,250.50 ( in the U.S.|B-LOC ) -- " so ca n\'t we " ?',
]
WEB = ["the well - known @name ca n't go and / or stay .|B-END", "l' eau is #fine !|B-END"]


def make_tagger(folder, sentences):
    tokens = [[(*word.split("|"), "O") for word in line.split()] for line in sentences]
    train("tagger", write(folder / "data", as_columns(tokens * 3, (0, 1), "\t")), folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def taggers(tmp_path_factory):
    return {name: make_tagger(tmp_path_factory.mktemp(name), own) for name, own in (("news", NEWS), ("web", WEB))}


def annotate(model, text, *flags):
    return [
        json.loads(line) for line in run("predict", model, "-", "--json", *flags, stdin=text.encode()).out.splitlines()
    ]


@pytest.mark.parametrize(
    "style, text, tokens",
    [
        ("news", "Ada's friend didn't, Mr. Smith said.", "Ada 's friend did n't , Mr. Smith said ."),
        (
            "news",
            'We can\'t ("really") pay $3,000.75 at 10:30...',
            'We ca n\'t ( " really " ) pay $ 3,000.75 at 10:30 ...',
        ),
        ("news", "J. O'Neil of the U.N. is far-sighted?!", "J. O'Neil of the U.N. is far-sighted ?!"),
        (
            "news",
            "See https://example.org/a?b=1, or ann.lee@example.org.",
            "See https://example.org/a?b=1 , or ann.lee@example.org .",
        ),
        (
            "news",
            "Plan B. It ended.Then @ann\u00a0left\u2014for Plan B.",
            "Plan B. It ended . Then @ ann left \u2014 for Plan B .",
        ),
        (
            "news",
            "Bob\u2019s cafe\u0301 \U0001f44d\U0001f3fd\u4e2d\u6587",
            "Bob \u2019s cafe\u0301 \U0001f44d\U0001f3fd \u4e2d \u6587",
        ),
        ("web", "far-sighted @ann, his/her #tag l'air", "far - sighted @ann , his / her #tag l' air"),
        ("web", "Acme Corp. is far-sighted , is n't it ?", "Acme Corp. is far-sighted , is n't it ?"),
    ],
)
def test_lines_are_cut_as_the_training_data_was(style, text, tokens, taggers):
    (found,) = annotate(taggers[style], f"{text}\n")
    assert found["words"] == tokens.split(" ") == [text[start:end] for start, end in found["offsets"]]
    assert [row[0] for row in table("predict", taggers[style], "-", stdin=f"{text}\n".encode())][:-1] == found["words"]
    assert annotate(taggers[style], f"{text}\n", "--no-tokenize")[0]["words"] == text.split(" ")


def test_any_text_is_covered_by_its_tokens(taggers):
    rng = random.Random(1)
    parts = [*"ab'.,-/:@#\"(1 \t", "n't", "://", "www.", "\u2019", "\u0301", "\u00a0", "\u0e01", "\U0001f44d", "U.S."]
    lines = ["x" + "".join(rng.choices(parts, k=rng.randint(1, 30))) for _ in range(2000)]
    for line, found in zip(lines, annotate(taggers["news"], "\n".join(lines), "--format", "text"), strict=True):
        assert found["words"] == [line[start:end] for start, end in found["offsets"]]
        assert "".join("".join(found["words"]).split()) == "".join(line.split())


def test_spans_have_their_places_in_the_line(taggers):
    line = "  \u201cAda  Lovelace\u2019s friend didn\u2019t live in London.\u201d"
    _, found = annotate(taggers["news"], f"\ufeffHello there.\r\n\r\n{line}\r\n")
    spans = [(span["label"], span["text"], line[span["start"] : span["end"]]) for span in found["spans"]]
    assert spans == [("PER", "Ada  Lovelace", "Ada  Lovelace"), ("LOC", "London", "London")]
    (columns,) = annotate(taggers["news"], "live\nin\nLondon\n.\n\n")
    assert [(span["start"], span["end"]) for span in columns["spans"]] == [(8, 14)]


def test_confidence_is_the_sum_over_all_sequences(tmp_path, model):
    data = write(tmp_path / "data", as_columns(make_sentences(30, types=2), (0, 2)))
    train("tagger", data, model, "--features", write(tmp_path / "features", "word[0]\n"))
    tags, steps = [tag for (tag,) in table("export", model, "labels")], load_file(model)["transitions"]
    run("export", model, "weights", "-o", tmp_path / "weights.csv")
    names, *rows = (line.split(",")[1:] for line in (tmp_path / "weights.csv").read_text().splitlines())
    chosen = random.Random(1).sample(range(len(names)), 5)
    words, scores = [names[own].partition("=")[2] for own in chosen], np.array(rows, float)[:, chosen].T

    def odds(path):
        named = ["O", *(tags[tag] for tag in path)]
        if any(tag[0] == "I" and before[1:] != tag[1:] for before, tag in itertools.pairwise(named)):
            return 0
        total = steps[-2, path[0]] + steps[-1, path[-1]] + sum(steps[pair] for pair in itertools.pairwise(path))
        return math.exp((total + scores[range(5), path].sum()) / 0.6)

    paths = {(*(tags[tag] for tag in path), "O"): odds(path) for path in itertools.product(range(len(tags)), repeat=5)}
    (found,) = annotate(model, " ".join(words) + "\n", "--format", "text")
    starts, ends = zip(*found["offsets"], strict=True)
    assert found["spans"]
    for span in found["spans"]:
        first, end = starts.index(span["start"]), ends.index(span["end"]) + 1
        fitting = (
            own
            for path, own in paths.items()
            if list(path[first:end]) == found["tags"][first:end] and path[end][0] != "I"
        )
        assert span["confidence"] == pytest.approx(sum(fitting) / sum(paths.values()), rel=1e-3)


def test_a_tag_may_end_with_its_role(tmp_path, model):
    sentences = make_sentences(80)
    sentences[0] = [("x", "p0", "I-T1")]  # It is repaired.
    turned = [[(word, hint, "-".join(reversed(tag.split("-")))) for word, hint, tag in own] for own in sentences]
    found = []
    for own in (sentences, turned):
        data = write(tmp_path / "data", as_columns(own))
        weights = learnt(train("tagger", data, model))["weight_values"]
        found.append(
            (weights, report("eval", model, data), [row["spans"] for row in annotate(model, data.read_text())])
        )
    assert found[0] == found[1] and found[0][1]["f1"] > 0.9


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_a_value_weighs_its_feature_on_any_scale(scale, mpich, tmp_path, model):
    def make(name, seed):
        values = np.random.default_rng(seed).normal(size=(150, 4))
        sentences = [
            [("w", f"{value * scale:.5g}", "up" if value > 0.5 else "down") for value in own] for own in values
        ]
        return write(tmp_path / name, as_columns(sentences, separator="\t"))

    flags = ("--features", write(tmp_path / "features", "bias\nvalue(column2[0])\n"))
    train("tagger", make("train", 1), model, *flags)
    assert report("eval", model, make("test", 2))["accuracy"] > 0.95
    if scale == 1:
        assert_as_plain(mpich, (2,), model, "tagger", tmp_path / "train", *flags, "--epochs", 2)


def test_a_known_word_does_not_end_inside_a_number(tmp_path):
    model = make_tagger(tmp_path, ["it cost $1|B-SUM , or so ."])
    assert " ".join(annotate(model, "It cost $1,250.50, not $1.\n")[0]["words"]) == "It cost $ 1,250.50 , not $1 ."


@pytest.mark.parametrize("kind, flags", [("csv", ()), ("jsonl", ()), ("tsv", ("--text-column", "said"))])
def test_a_table_with_a_sentence_in_each_cell(taggers, tmp_path, kind, flags):
    lines = ["Ada lived in London, Mr. Smith said.", " Lovelace's friend didn't."]
    content = {
        "csv": "id,text\n" + "".join(f'{row},"{line}"\n' for row, line in enumerate(lines)),
        "jsonl": "".join(json.dumps({"id": row, "text": line}) + "\n" for row, line in enumerate(lines)),
        "tsv": "id\tsaid\n" + "".join(f"{row}\t{line}\n" for row, line in enumerate(lines)),
    }
    said = run("predict", taggers["news"], write(tmp_path / f"new.{kind}", content[kind]), "--json", *flags)
    found, wanted = list(map(json.loads, said.out.splitlines())), annotate(taggers["news"], "\n".join(lines))
    assert found[0] == wanted[0] and [own["tags"] for own in found] == [own["tags"] for own in wanted]
