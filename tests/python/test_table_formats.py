"""The same data from CSV, JSON Lines, Parquet, pandas, Polars, pyarrow and DuckDB gives the same model."""

import datetime
import decimal
import json
import subprocess
import sys
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rowfit
from helpers import ROOT
from perceptrons import make_documents, make_sentences

pytestmark = pytest.mark.filterwarnings("ignore::rowfit.RowfitWarning")
ROWS = 3000


def written(write):
    def make(frame, path):
        write(frame, str(path))
        return path

    return make


def in_pieces(frame, _):
    """A stream that can be read once, of batches that start in the middle of their buffers."""
    table = pa.table(pd.concat([frame[:1], frame], ignore_index=True))[1:]
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(700))


def write_lines(frame, path):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in pa.table(frame).to_pylist())


FORMS = {
    "pandas": lambda frame, _: frame,
    "polars": lambda frame, _: pl.from_pandas(frame),
    "pyarrow": lambda frame, _: pa.table(frame),
    "duckdb": lambda frame, _: duckdb.from_arrow(pa.table(frame)),
    "batches": in_pieces,
    "json": written(write_lines),
    "json of polars": written(lambda frame, path: pl.from_pandas(frame).write_ndjson(path)),
    "parquet of pyarrow": written(lambda frame, path: frame.to_parquet(path, row_group_size=900)),
    "parquet of polars": written(lambda frame, path: pl.from_pandas(frame).write_parquet(path)),
    "parquet of duckdb": written(lambda frame, path: duckdb.from_arrow(pa.table(frame)).write_parquet(path)),
}


@pytest.fixture(params=FORMS)
def form(request, tmp_path):
    return lambda frame: FORMS[request.param](frame, tmp_path / "data")


@pytest.fixture
def saved(tmp_path):
    def save(estimator):
        estimator.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    return save


@pytest.fixture
def as_csv(tmp_path):
    return lambda frame: written(lambda own, path: own.to_csv(path, index=False))(frame, tmp_path / "data.csv")


def log():
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(200 * 100, ROWS, replace=False), 100)
    return pd.DataFrame(
        {
            "when": [f"day {day}" for day in rng.integers(9, size=ROWS)],
            "item": [f'a long "title", caf\xe9 {item}' for item in items],
            "user": users.astype(np.uint64) * 91_234_567_890_123_457,
            "rating": np.where(rng.random(ROWS) < 0.01, np.nan, rng.integers(1, 11, ROWS) / 2),
        }
    )


def test_ratings(form, saved, as_csv):
    frame = log()
    model, expected = rowfit.MatrixFactorization(4, n_jobs=3).fit(form(frame)), rowfit.MatrixFactorization(4, n_jobs=1)
    assert saved(model) == saved(expected.fit(as_csv(frame))) and max(model.users_) > 2**63
    assert np.array_equal(model.predict(form(frame[:200])), expected.predict(frame[:200]))
    assert model.recommend(0, seen=form(frame)) == expected.recommend(0, seen=frame)


def test_a_table_of_numbers_categories_text_and_gaps(form, saved, as_csv):
    rng, made = np.random.default_rng(0), make_documents(ROWS)
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "size": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS).round(3)),
            "plan": rng.choice(["free", "paid", None], ROWS),
            "is_new": rng.random(ROWS) < 0.5,
            "since": rng.integers(1_700_000_000, 1_700_001_000, ROWS),
            "body": [f"w{' w'.join(map(str, words))}\n!" for _, words in made],
            "label": [label for label, _ in made],
        }
    )
    model, expected = rowfit.PerceptronClassifier(n_jobs=3), rowfit.PerceptronClassifier().fit(as_csv(frame))
    assert saved(model.fit(form(frame))) == saved(expected)
    assert np.array_equal(model.predict(form(frame.iloc[:, ::-1])), expected.predict(frame))


def test_a_column_of_vectors_is_its_array(form, saved):
    rows = np.random.default_rng(0).normal(size=(ROWS, 20)).astype(np.float32)
    frame = pd.DataFrame({"text": "a text of its own", "stars": 3, "encoded": list(rows)})
    assert np.array_equal(rowfit.read_matrix(form(frame)).to_numpy(), rows)
    model = rowfit.KMeans(3, max_iter=3).fit(form(frame))
    assert saved(model) == saved(rowfit.KMeans(3, max_iter=3).fit(rows, texts=frame["text"]))
    assert np.array_equal(model.predict(form(frame)), model.predict(rows))


def test_short_vectors_are_numbers_beside_the_rest(form):
    frame = pd.DataFrame({"price": [1.5, 2, 3], "place": [[1.0, 2], None, [5.0, None]], "tags": [["a"], [], None]})
    matrix = rowfit.read_matrix(form(frame))
    assert matrix.column_names == ["price", "place[0]", "place[1]"]
    np.testing.assert_array_equal(matrix.to_numpy(), [[1.5, 1, 2], [2, np.nan, np.nan], [3, 5, np.nan]])
    model = rowfit.KMeans(2).fit(matrix)
    assert np.array_equal(model.predict(form(frame.iloc[:, ::-1])), model.labels_)


def test_vectors_that_are_unclear_are_refused(form):
    with pytest.raises(ValueError, match=r'\b3: the list in "embedding" has 1 value, but the first has 2'):
        rowfit.read_matrix(form(pd.DataFrame({"embedding": [[0.5, 1], [1.5, 2], [2.5]]})))
    two = pd.DataFrame({"title_vector": [[0.5, 1]], "body_vector": [[2.5, 3]]})
    with pytest.raises(ValueError, match="both .* hold vectors"):
        rowfit.read_matrix(form(two))
    model = rowfit.KMeans(1).fit(rowfit.read_matrix(form(two), columns="body_vector"))
    assert model.transform(form(two)).tolist() == [[0]]


def test_lists_of_labels(form, saved, tmp_path):
    frame = pd.DataFrame({"text": ["cold tea", "old boat", "tea boat"], "labels": [["t"], ["b"], ["t", "b"]]})
    (tmp_path / "lines").write_text("__label__t cold tea\n__label__b old boat\n__label__t __label__b tea boat\n")
    model, expected = (rowfit.PerceptronClassifier().fit(X) for X in (form(frame), tmp_path / "lines"))
    assert np.array_equal(model.decision_function(["tea", "boat"]), expected.decision_function(["tea", "boat"]))


def test_lists_of_items(form, saved):
    frame = pd.DataFrame({"times": [[1, 2], [3], [4] * 300], "user": [7, 8, 9], "items": [[5, 6], [6], range(300)]})
    frame["items"] = frame["items"].map(list)
    flat = frame[["user", "items"]].explode("items")
    model, expected = (rowfit.MatrixFactorization(2, implicit=True).fit(X) for X in (form(frame), flat))
    assert saved(model) == saved(expected)


ODD_TOKENS = ['"', '""', '"1,000"', "#", "a b", "\\", "NA", "1", ",", '5"']


def test_sentences_as_lists_and_as_rows(form, as_csv, saved):
    words, tags = ([[token[column] for token in own] for own in make_sentences(300)] for column in (0, 2))
    words[0], tags[0] = ODD_TOKENS, ["O"] * len(ODD_TOKENS)
    frame = pd.DataFrame({"id": range(300), "ner_tags": tags, "tokens": words, "langs": [["en"]] * 300})
    read = rowfit.read_sentences(form(frame))
    assert (read.words, read.tags) == (words, tags)
    model = rowfit.Tagger(epochs=2).fit(form(frame))
    assert model.predict(form(frame[["tokens"]])) == rowfit.Tagger(epochs=2).fit(words, tags).predict(words)

    rows = frame[1:].rename(columns={"id": "sentence_id"}).explode(["tokens", "ner_tags"], ignore_index=True)
    rows = rows[["sentence_id", "tokens", "ner_tags"]]
    assert saved(rowfit.Tagger(epochs=2).fit(form(rows))) == saved(rowfit.Tagger(epochs=2).fit(as_csv(rows)))
    frame.at[250, "ner_tags"] = [*tags[250], "O"]
    with pytest.raises(ValueError, match=r'\b251: "ner_tags" has \d+ values, but "tokens" has'):
        rowfit.read_sentences(form(frame))


INTEGERS = [0, 7, 10, 99, 100, 9999, 10_000, 10_001, 12_345_678, 99_999_999, 100_000_000, -1, -(2**63), 2**63 - 1]
MOMENT = datetime.datetime(1969, 7, 20, 20, 17, 40, 250_000)
COLUMNS = [
    (pa.array(INTEGERS), list(map(str, INTEGERS))),
    *((pa.array([3, None, 127], kind), ["3", "", "127"]) for kind in ("i1", "i2", "i4", "u1", "u2", "u4", "f4")),
    (pa.array([2**64 - 1, 5], pa.uint64()), [str(2**64 - 1), "5"]),
    (pa.array(np.array([0.5, -2], np.float16)), ["0.5", "-2"]),
    (pa.array([True, None, False]), ["True", "", "False"]),
    *(
        (pa.array(["tea", None, "more than twelve bytes"], kind), ["tea", "", "more than twelve bytes"])
        for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())
    ),
    (pa.array(["b", None, "a", "b"]).dictionary_encode(), ["b", "", "a", "b"]),
    *(
        (pa.array([decimal.Decimal("-0.05"), decimal.Decimal("12.30")], kind(5, 2)), ["-0.05", "12.30"])
        for kind in (pa.decimal32, pa.decimal128)
    ),
    (pa.array([MOMENT.date()]), ["1969-07-20"]),
    (pa.array([MOMENT], pa.timestamp("ns", "UTC")), [str(MOMENT)]),
    (pa.array([uuid.UUID(int=255).bytes], pa.binary(16)), [f"{255:032x}"]),
    (pa.nulls(2), ["", ""]),
]


@pytest.mark.parametrize("column, texts", COLUMNS, ids=[str(column.type) for column, _ in COLUMNS])
def test_arrow_types_are_spelt_as_in_a_file(column, texts):
    table = pa.table({"x": range(len(column) + 1), "label": pa.concat_arrays([column[:1], column])})[1:]
    assert (rowfit.read_matrix(table).labels or [""] * len(texts)) == texts


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, pa.list_view, lambda item: pa.list_(item, 2)])
def test_arrow_lists(kind):
    column = pa.array([[9, 9], [1, 2], None, [3, None]], kind(pa.int16()))[1:]
    found = rowfit.read_matrix(pa.table({"v": column})).to_numpy()
    np.testing.assert_array_equal(found, [[1, 2], [np.nan, np.nan], [3, np.nan]])


def test_nested_columns_are_passed_over_unless_they_are_chosen(form):
    frame = pd.DataFrame({"style": [{"size": "L"}] * 2, "x": [1.5, 2]})
    if isinstance(data := form(frame), pd.DataFrame):
        frame["style"] = [[[1]], [[2]]]
        data = pa.table(frame)
    assert rowfit.read_matrix(data).column_names == ["x"]
    with pytest.raises(ValueError, match='"style" holds nested values'):
        rowfit.read_matrix(pa.table(frame), columns="style")


def test_the_index_of_pandas_is_no_feature(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2, 3], "y": [0, 1, 1]})
    for index, names in (([9, 4, 6], None), (["a", "b", "c"], ["a", "b", "c"])):
        frame.set_axis(index).to_parquet(tmp_path / "data")
        matrix = rowfit.read_matrix(tmp_path / "data")
        assert (matrix.column_names, matrix.row_names) == (["x", "y"], names)


@pytest.mark.parametrize("column", [pl.Series, pa.array, lambda values: pa.chunked_array([values]), pd.Series])
def test_lone_columns(column, blobs):
    texts, labels = ["cold tea", "warm tea", "old boat", "new boat"], list("ttbb")
    model = rowfit.PerceptronClassifier().fit(column(texts), column(labels))
    assert model.predict(column(["tea", "boat"])).tolist() == ["t", "b"]
    clusters = rowfit.KMeans(3).fit(column(blobs[0].tolist()))
    assert np.array_equal(clusters.labels_, rowfit.KMeans(3).fit(blobs[0]).labels_)


def test_a_stream_that_fails_gives_its_cause():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise OSError("the tape ended")

    with pytest.raises(ValueError, match="the rows cannot be read"):
        rowfit.read_matrix(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))


def test_a_list_of_files(tmp_path, blobs, saved):
    np.save(tmp_path / "a.npy", blobs[0][:90])
    pq.write_table(pa.table({"embedding": list(blobs[0][90:])}), tmp_path / "b.parquet")
    paths = [tmp_path / "a.npy", str(tmp_path / "b.parquet")]
    model = rowfit.KMeans(3).fit(paths)
    assert saved(model) == saved(rowfit.KMeans(3).fit(blobs[0])) and np.array_equal(model.predict(paths), model.labels_)


def test_pandas_needs_no_pyarrow():
    script = """import sys; sys.modules["pyarrow"] = None
import pandas as pd, rowfit
print(rowfit.read_matrix(pd.DataFrame({"v": [[1, 2]], "label": ["a"]})).to_numpy().tolist())"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "python") == b"[[1.0, 2.0]]\n"


@pytest.mark.release_build
def test_the_command_uses_the_duckdb_of_its_python(tmp_path, monkeypatch):
    monkeypatch.delenv("ROWFIT_DUCKDB", raising=False)
    log().to_parquet(tmp_path / "data")
    words = [sys.executable, "-m", "rowfit", "inspect", "--json"]
    assert json.loads(subprocess.check_output([*words, tmp_path / "data"], cwd=ROOT / "python"))["items"] == 100
    assert subprocess.run([*words, tmp_path / "absent"], cwd=ROOT / "python", capture_output=True).returncode == 3
