"""JSON Lines and Parquet from the command: threads, processes, pipes, bad files, limits and output."""

import gzip
import json
import random
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from helpers import measured, report, run, table, train_kind
from jobs import assert_as_plain
from perceptrons import as_columns, as_text, conversation, make_documents, make_sentences, write


def write_lines(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def write_parquet(path, rows):
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=700)
    return path


@pytest.fixture(params=["jsonl", "parquet"])
def save(request, tmp_path):
    if request.param == "parquet":
        request.getfixturevalue("duckdb_library")
    writer = write_lines if request.param == "jsonl" else write_parquet
    return lambda rows, name="data": writer(tmp_path / name, rows)


def ratings(count):
    """Ids that are small, too large to list, and negative."""
    draw = random.Random(1)
    pairs = draw.sample(range(900 * 400), count)
    return [
        {"user": pair // 400 - 5, "item": pair % 400 * (1 if pair % 2 else 10**15), "rating": draw.randint(1, 10) / 2}
        for pair in pairs
    ]


def sentences():
    made = make_sentences(400)
    return made, [{"tokens": [token[0] for token in own], "tags": [token[2] for token in own]} for own in made]


def test_the_digest_is_that_of_text_on_any_threads(save, tmp_path):
    rows = ratings(120_000)
    text = write(tmp_path / "text", "".join("{user},{item},{rating}\n".format(**row) for row in rows))
    data, expected = save(rows), report("inspect", text)
    assert [report("inspect", data, "-j", threads) for threads in (1, 5)] == [expected] * 2
    assert report("inspect", "-", stdin=gzip.compress(data.read_bytes(), 1)) == expected


def test_a_folder_of_parts(save, tmp_path):
    rows = ratings(3000)
    (tmp_path / "parts").mkdir()
    write(tmp_path / "parts/_SUCCESS", "")
    for part in range(3):
        save(rows[1000 * part : 1000 * (part + 1)], f"parts/part-{part}")
    if (tmp_path / "parts/part-0").read_bytes().startswith(b"PAR1"):
        pq.write_table(pa.Table.from_pylist(rows)[:0], tmp_path / "parts/part-3")
    assert report("inspect", tmp_path / "parts") == report("inspect", save(rows))


@pytest.mark.parametrize("kind", ["mf", "kmeans", "classifier", "tagger"])
def test_processes(kind, save, mpich, model):
    vectors = np.random.default_rng(0).normal(size=(2000, 20)).round(3).tolist()
    rows = {
        "mf": lambda: ratings(5000),
        "kmeans": lambda: [{"id": i, "embedding": row} for i, row in enumerate(vectors)],
        "classifier": lambda: [
            {"text": f"w{words[0]} w{words[5]}", "label": own} for own, words in make_documents(2000)
        ],
        "tagger": lambda: sentences()[1],
    }[kind]()
    assert_as_plain(mpich, (3,), model, kind, save(rows), *(("-k", 3) if kind == "kmeans" else ("--epochs", 2)))


def test_sentences_are_those_of_columns(save, model, tmp_path):
    made, rows = sentences()
    data, columns = save(rows), write(tmp_path / "columns", as_columns(made, (0, 2)))
    assert report("inspect", data) == report("inspect", columns)
    train_kind("tagger", data, model, "--epochs", 1)
    assert report("eval", model, data) == report("eval", model, columns)
    assert run("predict", model, data, "--json").out == run("predict", model, columns, "--json").out


def test_names_items_and_labels(save, small, small_model, model, tmp_path):
    films = save([{"title": f"Film {i}", "movieId": f"i{i}"} for i in range(5)])
    listed = table(
        "recommend", small_model, small, "--include-seen", "--user", "u1", "--items", films, "--names", films
    )
    assert sorted((row[1], row[3]) for row in listed) == [(f"i{i}", f"Film {i}") for i in range(1, 5)]
    np.save(tmp_path / "rows.npy", np.eye(3))
    train_kind("classifier", tmp_path / "rows.npy", model, "--labels", save([{"label": own} for own in "xyz"], "y"))
    assert run("predict", model, tmp_path / "rows.npy").out == "x\ny\nz\n"


def test_a_bad_value_is_refused_by_its_place(save):
    rows = [row | {"rating": "five" if i == 1500 else "4"} for i, row in enumerate(ratings(2000))]
    said = run("inspect", data := save(rows), status=3).err
    assert f'{data}:1501: "five"' in said or f'{data}: row 1501: "five"' in said


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"user": 1, "item": 2, "rating": NaN}', "JSON has no NaN"),
        ('{"user": 1, "item": 2', "does not end on this line"),
        ('{"user": 1, "item": "a', "not valid JSON at byte"),
        ("{'user': 1}", "not valid JSON at byte 2"),
        ("[1, 2, 3]", "holds no JSON object"),
        ('{"user": "\xff"}', "not valid JSON"),
        ('{"more": ' + "[" * 100_000, "nested more than 256 deep"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("above", [1, 5000])
def test_a_bad_line_is_refused(line, cause, above, tmp_path):
    data = write(
        tmp_path / "data", write_lines(tmp_path / "good", ratings(above)).read_bytes() + line.encode("latin-1")
    )
    said = run("inspect", data, "--as", "ratings", status=3).err
    assert f"{data}:{above + 1}: " in said and cause in said


def test_lines_as_people_save_them(tmp_path):
    clean = write_lines(tmp_path / "clean", ratings(300))
    lines = [json.dumps(dict(reversed(row.items())) if i % 2 else row) for i, row in enumerate(ratings(300))]
    odd = write(tmp_path / "odd", "\ufeff\r\n  " + "\r\n\r\n".join(lines))
    assert report("inspect", odd) == report("inspect", clean)


@pytest.mark.parametrize(
    "text", ['[{"user": 1, "item": 2}]', '{\n "user": 1\n}', '{"user": {"0": 1}, "item": {"0": 2}}']
)
def test_other_json_is_refused_by_name(text, tmp_path):
    assert re.search("an object a line|on each line", run("inspect", write(tmp_path / "data", text), status=3).err)


def test_a_note_above_the_lines_does_not_make_them_documents(tmp_path):
    clean = write_lines(tmp_path / "clean", [{"text": "green tea", "label": "a"}, {"text": "apple pie", "label": "b"}])
    data = write(tmp_path / "data", "// exported today\n" + clean.read_text())
    assert "--skip-lines" in run("inspect", data, status=3).err
    assert report("inspect", data, "--skip-lines", 1) == report("inspect", clean)


def test_keys_after_the_sample_are_counted(tmp_path):
    data = write_lines(tmp_path / "data", [{"x": i} for i in range(300)] + [{"x": 1, "y": 2}] * 2)
    assert "passed over 2 values under keys" in run("inspect", data, "--as", "matrix").err


def test_a_pipe_of_json_is_answered_line_by_line(model, tmp_path):
    documents = make_documents(60)
    train_kind("classifier", write(tmp_path / "data", as_text(documents)), model)
    rows = [{"id": f"t{i}", "text": f"w{' w'.join(map(str, words))}"} for i, (_, words) in enumerate(documents[:5])]
    with conversation("predict", model, "-") as ask:
        assert [ask(json.dumps(row) + "\n", 1) for row in rows] == [f"t{i}\t{documents[i][0]}\n" for i in range(5)]


@pytest.mark.usefixtures("duckdb_library")
class TestParquet:
    @pytest.mark.parametrize("name", ["r[1]", "*", "it's", "a=1", "x.csv.gz"])
    def test_paths_and_names_stay_text(self, name, tmp_path):
        write_parquet(tmp_path / "r1", ratings(5))
        odd = "\"); SELECT '*"
        data = write_parquet(tmp_path / name, [{odd: 1, "*": 2, "#1": 3.5}])
        words = ("--user-column", odd, "--item-column", "*", "--rating-column", "#1")
        assert report("inspect", data, *words)["sum"] == 3.5

    def test_only_the_chosen_columns_are_read(self, tmp_path):
        data = write_parquet(
            tmp_path / "data", [row | {"review": f"text {i}"} for i, row in enumerate(ratings(20_000))]
        )
        expected, content = report("inspect", data), bytearray(data.read_bytes())
        start = pq.read_metadata(data).row_group(20).column(3).dictionary_page_offset
        content[start : start + 100] = b"\xff" * 100
        assert report("inspect", write(data, bytes(content))) == expected
        assert "damaged" in run("inspect", data, "--text-column", "review", status=3).err

    def test_parts_with_no_rows_change_nothing(self, tmp_path):
        rows = pa.table({"embedding": [[0.5, 1], [2, 3]], "label": ["a", "b"]})
        (tmp_path / "parts").mkdir()
        for part, own in enumerate([rows[:0], rows, rows[:0]]):
            pq.write_table(own, tmp_path / f"parts/{part}")
        assert run("export", tmp_path / "parts").out == "0.5\t1\ta\n2\t3\tb\n"
        assert "no data rows" in run("export", tmp_path / "parts/0", status=3).err

    def test_a_cut_file_is_refused(self, tmp_path):
        content = write_parquet(tmp_path / "data", ratings(50)).read_bytes()
        for size in (5, len(content) // 2, len(content) - 1):
            said = run("inspect", data := write(tmp_path / "cut", content[:size]), status=3).err
            assert f"{data}: the Parquet file is cut short or damaged" in said and "/proc" not in said

    @pytest.mark.release_build
    @pytest.mark.release_build
    def test_expansion_stops_at_the_limit(self, tmp_path):
        block = pa.table(dict.fromkeys(["user", "item", "rating"], np.ones(2_000_000, np.int8)))
        pq.write_table(pa.concat_tables([block] * 40), tmp_path / "rows")
        stream = write(tmp_path / "stream", gzip.compress(b"PAR1\x15" + bytes(300_000_000), 1))
        for data in (tmp_path / "rows", stream):
            status, peak, said = measured("inspect", data, "--as", "ratings", "--max-memory", "100M", "-j", 2)
            assert status == 3 and "--max-memory" in said and peak < 200

    def test_results(self, small, small_model, model, tmp_path):
        texts = write(tmp_path / "texts", as_text(make_documents(60)) + "\n__label__c\xe9 w1\n")
        train_kind("classifier", texts, model)
        train_kind("tagger", columns := write(tmp_path / "c", as_columns(make_sentences(9))), tmp_path / "tagger")
        for words in (
            ("recommend", small_model, small),
            ("predict", model, texts, "--scores"),
            ("predict", model, texts, "-n", 2),
            ("predict", tmp_path / "tagger", columns),
            ("export", write(tmp_path / "rows.svm", "1 1:0.1 3:2\n2,3 2:1\n")),
            ("export", small_model, "item_factors", "--ids"),
            ("generate", "ratings", "--users", 3000, "--items", 500, "-n", 110_000),
        ):
            for name in ("out.jsonl", "out.parquet"):
                run(*words, "-o", tmp_path / name)
            assert (tmp_path / "out.jsonl").read_text() == run(*words, "--json").out
            found = pq.read_table(tmp_path / "out.parquet")
            rows = list(map(json.loads, (tmp_path / "out.jsonl").open()))
            for row in (row for row in rows if "spans" in row):  # Each field of a record has a list.
                offsets, spans = row.pop("offsets"), row.pop("spans")
                row |= {f"offsets_{key}": [pair[at] for pair in offsets] for at, key in enumerate(("start", "end"))}
                fields = ("label", "text", "start", "end", "confidence")
                row |= {f"spans_{key}": [span[key] for span in spans] for key in fields}
            lines = pa.Table.from_pylist(rows)
            assert found.column_names == lines.column_names
            for own, expected in zip(found.columns, lines.cast(found.schema).columns, strict=True):
                assert own.is_null() == expected.is_null()
                flat = [pc.list_flatten(column) if "list" in str(own.type) else column for column in (own, expected)]
                assert np.allclose(*flat, 1e-6, 0, equal_nan=True) if "float" in str(own.type) else own == expected

    def test_a_failed_run_leaves_the_earlier_output(self, small_model, tmp_path):
        output = write(tmp_path / "out.parquet", "earlier")
        run("predict", small_model, "-", "-o", output, stdin=b"u1,i1\n" * 99_999 + b"u1\n", status=3)
        assert output.read_text() == "earlier"


def test_without_duckdb_the_refusal_says_how_to_get_it(tmp_path):
    data = write_parquet(tmp_path / "data", ratings(5))
    assert "ROWFIT_DUCKDB cannot be loaded" in run("inspect", data, status=1, env={"ROWFIT_DUCKDB": "absent.so"}).err
    done = run("inspect", data, status=None, env={"ROWFIT_DUCKDB": ""})
    if done.returncode == 0:
        pytest.skip("the system has libduckdb.so")
    assert done.returncode == 1 and "pip install 'rowfit[parquet]'" in done.err


def test_results_are_not_written_under_the_name_of_another_format(small, small_model, tmp_path):
    assert "not as .npy" in run("predict", small_model, small, "-o", tmp_path / "out.npy", status=2).err
    assert "pipe it to zstd" in run("predict", small_model, small, "-o", tmp_path / "out.zst", status=2).err
