"""--max-memory holds for the classifier and the tagger: they work within it, or refuse."""

import pytest
from helpers import ROWFIT, measured, run
from perceptrons import train, write

LIMIT = 100


def limited(*words):
    """The exit status and the messages."""
    status, peak, said = measured(*words, "--max-memory", f"{LIMIT}M")
    assert int(peak) <= LIMIT or b"__asan_init" in ROWFIT.read_bytes() or b"__tsan_init" in ROWFIT.read_bytes()
    return status, said


def tokens(count, tags, length):
    return "".join(f"w{i % tags} t{i % tags}\n" + "\n" * (i % length == length - 1) for i in range(count))


@pytest.mark.parametrize("threads", [1, 8])
def test_a_long_sentence_is_refused_by_name(threads, tmp_path, model):
    train("tagger", write(tmp_path / "short", tokens(1000, 200, 10)), model, "--epochs", 1)
    data = write(tmp_path / "long", tokens(2000, 200, 10) + tokens(150_000, 200, 150_000))
    for words in (("train", "tagger", data, "-o", tmp_path / "other"), ("predict", model, data), ("eval", model, data)):
        status, said = limited(*words, "-j", threads)
        assert status == 3 and "a sentence has 150000 tokens" in said and "--max-memory" in said


def test_long_sentences_that_fit_take_turns(tmp_path, model):
    train("tagger", write(tmp_path / "short", tokens(640, 64, 10)), model)
    data = write(tmp_path / "long", (tokens(640, 64, 10) + tokens(130_000, 64, 130_000)) * 4)
    assert limited("predict", model, data, "-j", 8)[0] == limited("eval", model, data, "-j", 8)[0] == 0
    assert run("predict", model, data, "--max-memory", f"{LIMIT}M").out == run("predict", model, data).out


def test_a_table_of_features_that_outgrows_the_limit_is_refused(tmp_path, model):
    data = write(tmp_path / "data", "".join(f"w{i * 7919:x} t{i % 2}\n" + "\n" * (i % 9 == 0) for i in range(200_000)))
    status, said = limited("train", "tagger", data, "-o", model)
    assert status == 3 and "--max-memory" in said


def test_a_batch_of_long_rows_is_charged(tmp_path, model):
    """The usual batch fits, but one with more than its share of the long rows does not. Under --from, each cell of a
    mistaken row is an update."""
    long = " ".join(f"{i}:1" for i in range(1, 100_000))
    data = write(tmp_path / "data", "".join(f"{i % 3} {long if i < 36 else '1:1'}\n" for i in range(72)))
    run("train", "classifier", write(tmp_path / "few", "0 1:1\n1 2:1\n2 3:1\n"), "-o", model)
    status, said = limited(
        "train", "classifier", data, "-o", model, "--from", model, "--batch", 71, "--epochs", 1, "-j", 2
    )
    assert status == 3 and "training needs" in said
