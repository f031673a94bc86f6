"""Later data must fit the model: its width, its header, and how its text was embedded."""

import json
import struct

import numpy as np
import pytest
from helpers import ROOT, report, run
from safetensors.numpy import load_file

ROWS = [(1, 1, 9), (1, 2, 9), (9, 9, 1), (9, 8, 1)]
KINDS = {"kmeans": ("-k", 2, "--metric", "euclidean"), "classifier": (), "rfn": ("-k", 2, "--epochs", 5)}
COMMANDS = {
    "kmeans": [("predict", "--scores"), ("transform",), ("eval",)],
    "classifier": [("predict", "--scores"), ("eval",)],
    "rfn": [("transform",), ("eval",), ("biclusters",)],
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def csv_of(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in ([header.split(",")] if header else []) + list(rows))


class Trained:
    def __init__(self, here, kind, data):
        self.here, self.kind, self.data = here, kind, data
        self.labels = here.write("labels", "lo\nlo\nhi\nhi\n")
        self.train(data, here.model)

    def train(self, data, model, *flags, **options):
        labels = ("--labels", self.labels) * (self.kind == "classifier")
        return run("train", self.kind, data, *KINDS[self.kind], *labels, *flags, "-o", model, "-q", **options)

    def uses(self, later, **options):
        """Every way to give later data to the model."""
        is_classifier, other = self.kind == "classifier", self.here.path / "other"
        for command, *flags in COMMANDS[self.kind]:
            labels = ("--labels", self.labels) * (is_classifier and command == "eval")
            yield run(command, self.here.model, later, *flags, *labels, **options)
        yield self.train(
            self.data, other, "--valid", later, *("--valid-labels", self.labels) * is_classifier, **options
        )
        if is_classifier:
            yield self.train(later, other, "--from", self.here.model, **options)

    def answers(self, later):
        return [done.out for done in self.uses(later)]

    def refuses(self, later, cause):
        return all(cause in done.err for done in self.uses(later, status=3))


@each_kind
def test_dense_rows_of_another_width_are_refused(here, kind):
    trained = Trained(here, kind, here.write("a.csv", csv_of("a,b,c", ROWS)))
    assert trained.refuses(here.write("wide.csv", csv_of("", [(7, *row) for row in ROWS])), "4 columns")
    assert trained.refuses(here.save([row[:2] for row in ROWS]), "2 columns")
    assert trained.answers(here.save(ROWS)) == trained.answers(trained.data)


def test_a_model_of_sparse_data_has_a_width_too(here):
    here.train(here.write("a.svm", "0 1:1\n0 9:1\n"), "-k", 2)
    assert "training had 9" in run("predict", here.model, here.save(np.ones((2, 10))), status=3).err


@each_kind
def test_a_header_needs_every_name_in_any_case(here, kind):
    trained = Trained(here, kind, here.write("a.csv", csv_of("a,größe,depth", ROWS)))
    assert trained.refuses(here.write("b.csv", csv_of("a,größe,deep", ROWS)), '"depth"')
    assert trained.refuses(here.write("b.csv", csv_of("x,y,z", ROWS)), "lacks 3 columns")
    assert trained.refuses(here.write("b.csv", csv_of("A,größe,Depth,DEPTH", [(*r, 0) for r in ROWS])), "repeated")
    turned = here.write("b.csv", csv_of("DEPTH,GRÖSSE,A", [row[::-1] for row in ROWS]))
    assert trained.answers(turned) == trained.answers(trained.data)


@each_kind
def test_other_named_columns_are_ignored_and_an_exact_name_wins(here, kind):
    trained = Trained(here, kind, here.write("a.csv", csv_of("x,X,c", ROWS)))
    later = here.write("b.csv", csv_of("C,X,note,c,gap,x,n", [(5, b, "some text", c, "", a, 3) for a, b, c in ROWS]))
    command, *flags = COMMANDS[kind][0]
    assert run(command, here.model, later, *flags).out == run(command, here.model, trained.data, *flags).out


@pytest.mark.parametrize("kind", ["kmeans", "rfn"])
def test_a_start_needs_every_name(here, kind):
    trained = Trained(here, kind, here.write("a.csv", csv_of("a,b,c", ROWS)))
    start = here.write("start.csv", csv_of("a,b,d", ROWS[1:3]))
    assert '"c"' in trained.train(trained.data, here.model, "--init", start, status=3).err


def test_from_matches_names_and_adds_new_ones(here):
    trained = Trained(here, "classifier", here.write("a.csv", csv_of("a,b,c", ROWS)))
    more = here.write("b.csv", csv_of("C,new,B,A", [(c, 1, b, a) for a, b, c in ROWS]))
    trained.train(more, here.model, "--from", here.model)
    assert run("export", here.model, "column_names").out.split() == ["a", "b", "c", "new"]


VECTORS = {"good": (1, 0), "bad": (0, 1), "fine": (0.5, 0.25), "rare": (3, 4)}
TEXT = "good\ngood fine\nbad\nbad bad\n"


def embed(here, name, *flags, vectors=VECTORS, text=TEXT, binary=False):
    path = here.path / "vectors"
    if binary:
        records = (word.encode() + b" " + struct.pack("<2f", *values) for word, values in vectors.items())
        path.write_bytes(b"%d 2\n" % len(vectors) + b"\n".join(records))
    else:
        path.write_text("".join(f"{word} {x} {y}\n" for word, (x, y) in vectors.items()))
    run("embed", path, "-", *(flags or ("--slots", 1)), "-o", here.path / name, stdin=text.encode())
    return here.path / name


@each_kind
def test_text_must_be_embedded_in_the_same_way(here, kind):
    trained = Trained(here, kind, embed(here, "a"))
    assert trained.refuses(embed(here, "b", vectors=VECTORS | {"rare": (4, 3)}), "other word vectors")
    assert trained.refuses(embed(here, "b", "--pool", "mean"), "with --pool mean")
    assert trained.refuses(embed(here, "b", "--slots", 1, "--tokenize"), "with --tokenize")
    backwards = dict(reversed(VECTORS.items()))
    assert trained.answers(embed(here, "b", vectors=backwards, text="rare\nfine\nrare\nbad\n", binary=True))


def test_a_mean_must_be_of_as_many_words(here):
    here.train(embed(here, "a", "--pool", "mean", "--slots", 5), "-k", 2, "--holdout", 0.3)
    assert "without --slots 5" in run("predict", here.model, embed(here, "b", "--pool", "mean"), status=3).err


def test_files_that_are_read_as_one_must_agree(here):
    old = ROOT / "tests/cli/released/embeddings-1.matrix"
    one, other = embed(here, "a", "--slots", 3), embed(here, "b", "--slots", 3, vectors={"good": (2, 2)})
    assert "other word vectors" in run("inspect", old, one, other, status=3).err
    here.run(old, one, "-k", 2)
    assert "other word vectors" in run("predict", here.model, other, status=3).err
    assert len(here.labels(one)) == 4 and run("predict", here.model, old).out
    assert "other word vectors" in here.run(other, "--metric", "euclidean", "--init", one, status=3).err


def test_processes_agree_on_the_word_vectors(here, mpich):
    one, other = embed(here, "a"), embed(here, "b", vectors=VECTORS | {"rare": (4, 3)})
    words = ("train", "kmeans", "-k", 2, "-o", here.model, "-q", one)
    assert "other word vectors" in mpich.launch(2, *words, other, status=3).err


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_document_with_no_known_term_is_in_no_cluster(here, metric):
    text = "printer jam\nprinter ink\nnew invoice\nold invoice\n"
    flags = ("-k", 2, "--metric", metric, "--restarts", 5)
    here.train(here.write("a.txt", text + "?!\n"), *flags)
    assert here.sizes() == [2, 2] and here.labels(here.path / "a.txt")[-1] == -1
    later = here.write("b.txt", "zzz qqq\n" + text)
    assert json.loads(run("predict", here.model, later, "--json").out.splitlines()[0]) == {"cluster": -1}
    measured = report("eval", here.model, later, "--labels", here.write("labels", "none\np\np\ni\ni\n"))
    assert measured["objective"] == report("eval", here.model, here.write("c.txt", text))["objective"]
    assert measured["nmi"] == pytest.approx(1)


@pytest.mark.parametrize("kind", ["kmeans", "classifier"])
def test_the_unicode_version_is_stored_only_where_it_matters(here, kind):
    def has_version(word, *flags):
        data = here.write("a.txt", f"__label__é tea\n__label__b pie {word}\n")
        run("train", kind, data, "-o", here.model, *("-k", 2) * (kind == "kmeans"), *flags)
        return "unicode_version" in report("inspect", here.model)["tensors"]

    assert not has_version("hot") and has_version("ｈｏｔ")
    assert has_version("hot", "--stop-words", here.write("stop", "ｈｏｔ\n"))
    if kind == "classifier":
        assert has_version("hot", "--from", here.model)


def test_one_process_may_have_the_only_word_that_is_not_ascii(here, mpich):
    data = here.write("a.txt", "tea pot\npie dish\n" * 300 + "thé pot\n")
    here.run(data, "-k", 2)
    alone = here.model.read_bytes()
    mpich.launch(3, "train", "kmeans", data, "-k", 2, "-o", here.model, "-q")
    assert here.model.read_bytes() == alone and "unicode_version.bytes" in load_file(here.model)
