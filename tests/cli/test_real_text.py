"""The defaults on public text. Each floor is a little below what the manual reports."""

import gzip
import itertools
import json
import re

import pytest
from helpers import SHARED, need, report, run, table
from perceptrons import as_columns, parse_columns, train, write

TEXT, TAGGING = SHARED / "data/text", SHARED / "data/tagging"


@pytest.mark.parametrize(
    "name, floor",
    [
        ("banking77", 0.907),
        ("clinc150", 0.926),
        ("sst2", 0.829),
        ("trec", 0.898),
        ("germeval2018", 0.738),
        ("wisesight", 0.682),
    ],
)
def test_classifiers(name, floor, model):
    train("classifier", need(TEXT / name / "train.txt.gz"), model)
    found = report("eval", model, TEXT / name / "test.txt.gz")
    assert found["accuracy"] >= floor and found["calibration_error"] <= 0.06


def test_several_emotions(model):
    data = need(TEXT / "goemotions/train.tsv.gz")
    train("classifier", data, model, "--multi-label", "--text-column", 1, "--label-column", 2)
    found = report("eval", model, data.with_name("test.tsv.gz"))
    assert found["micro_f1"] >= 0.555 and found["macro_f1"] >= 0.435


def test_topic_words_stay_and_articles_go_in_any_language(model):
    data = need(TEXT / "banking77/train.txt.gz")
    train("kmeans", data, model, "-k", 77)
    assert report("eval", model, data)["nmi"] >= 0.59 and ["card"] in table("export", model, "vocabulary")
    train("kmeans", need(TEXT / "germeval2018/train.txt.gz"), model, "-k", 40)
    assert not {"der", "ist", "das", "nicht"} & {term for (term,) in table("export", model, "vocabulary")}


def annotate(model, lines, *flags):
    said = run("predict", model, "-", "--json", "--format", "text", *flags, stdin="\n".join(lines).encode())
    return list(map(json.loads, said.out.splitlines()))


def places_of(words):
    """Without the spaces."""
    return list(itertools.pairwise(itertools.accumulate(map(len, words), initial=0)))


def f1_of(golds, answers):
    pairs = list(zip(map(set, golds), map(set, answers), strict=True))
    return 2 * sum(len(gold & own) for gold, own in pairs) / sum(len(gold) + len(own) for gold, own in pairs)


def test_tokens_of_the_web(model):
    data = need(TAGGING / "ud-english-ewt/en_ewt-ud-dev.conllu.gz")
    train("tagger", data, model)
    blocks = gzip.decompress(data.with_name("en_ewt-ud-test.conllu.gz").read_bytes()).decode().strip().split("\n\n")
    golds = [places_of(re.findall(r"^\d+\t([^\t]+)", block, re.M)) for block in blocks]
    answers = annotate(model, [re.search("# text = (.*)", block)[1] for block in blocks])
    assert f1_of(golds, [places_of(answer["words"]) for answer in answers]) >= 0.975


def spans_of(words, tags):
    spans = []
    for (start, end), before, tag in zip(places_of(words), ["O", *tags], tags, strict=False):
        if tag[0] == "I" and before[1:] == tag[1:]:
            spans[-1] = (spans[-1][0], end, tag[2:])
        elif tag != "O":
            spans.append((start, end, tag[2:]))
    return spans


def test_entities_in_raw_text(tmp_path, model):
    sentences = parse_columns(need(TAGGING / "wikigold/wikigold.conll.txt").read_text())
    sentences = [own for own in sentences if own[0][0] != "-DOCSTART-"]
    cut = 4 * len(sentences) // 5
    train("tagger", write(tmp_path / "data", as_columns(sentences[:cut], (0, 1))), model)
    golds = [spans_of(*zip(*own, strict=True)) for own in sentences[cut:]]
    lines = [" ".join(word for word, _ in own) for own in sentences[cut:]]
    raw = [re.sub(r'" (.*?) "', r'"\1"', re.sub(r" (?=[,.;:!?)%]|'s\b|n't\b)|(?<=[($]) ", "", line)) for line in lines]
    assert annotate(model, lines) == annotate(model, lines, "--no-tokenize")
    on_tokens, on_text = (
        [spans_of(own["words"], own["tags"]) for own in annotate(model, given)] for given in (lines, raw)
    )
    assert f1_of(golds, on_text) >= f1_of(golds, on_tokens) - 0.02
    sure = [
        span in gold
        for gold, spans, answer in zip(golds, on_text, annotate(model, raw), strict=True)
        for span, own in zip(spans, answer["spans"], strict=True)
        if own["confidence"] > 0.9
    ]
    assert len(sure) > 30 and sum(sure) >= 0.85 * len(sure)
