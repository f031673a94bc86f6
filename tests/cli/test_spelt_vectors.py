"""Vectors in the cells of delimited text."""

import numpy as np
import pandas as pd
import pytest
from clusters import Folder
from helpers import report, run

SPELLINGS = {
    "list": lambda row: str(row.tolist()),
    "array": str,
    "scalars": lambda row: str(list(row)),
    "postgres": lambda row: "{" + ",".join(map(str, row)) + "}",
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def passages(columns=40, spell=SPELLINGS["list"]):
    x = (np.random.default_rng(1).integers(-64, 64, size=(90, columns)) / 64).astype(np.float32)
    texts = [f"#tag{row}, and a few more words" if row == 70 else f"Some words, number {row}" for row in range(90)]
    return x, pd.DataFrame({"text": texts, "ada": [spell(row) for row in x]})


def answers(folder, data):
    folder.run(data, "-k", 4)
    return run("transform", folder.model, data).out


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("columns", [["text", "ada"], ["ada", "text"], ["ada"]])
def test_they_give_the_answers_of_an_array(folder, spelling, separator, columns):
    x, frame = passages(spell=SPELLINGS[spelling])
    path = folder.write("data.csv", frame[columns].to_csv(index=False, sep=separator))
    assert answers(folder, path) == answers(folder, folder.save(x))


def test_long_vectors_without_a_header(folder):
    x, frame = passages(3072)
    path = folder.write("data.csv", frame[["ada"]].to_csv(index=False, header=False))
    assert answers(folder, path) == answers(folder, folder.save(x))


def test_the_text_beside_them_describes_the_clusters(folder):
    folder.run(folder.write("data.csv", passages()[1].to_csv(index=False)), "-k", 4)
    assert "Some words, number" in str(report("inspect", folder.model)["clusters"])


@pytest.mark.parametrize("cell", ["", "[]"])
def test_an_empty_cell_is_missing_values(folder, cell):
    x, frame = passages()
    frame.loc[5, "ada"] = cell
    lists = pd.DataFrame({"text": frame["text"], "ada": [None if i == 5 else row.tolist() for i, row in enumerate(x)]})
    typed = folder.write("data.jsonl", lists.to_json(orient="records", lines=True))
    assert answers(folder, folder.write("data.csv", frame.to_csv(index=False))) == answers(folder, typed)


@pytest.mark.parametrize("row", [3, 80])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[0.5, 0.25]", 'the list in "ada" has 2 values, but the first has 40'),
        (str([0.5] * 41), 'the list in "ada" has 41 values, but the first has 40'),
        ("[0.5, oops]", '"oops" in column 2 is not a number'),
        ("[0.5, 0.2", '"[0.5, 0.2" in column 2 is not a vector in brackets'),
    ],
)
def test_a_faulty_cell_is_named(folder, row, cell, cause):
    frame = passages()[1]
    frame.loc[row, "ada"] = cell
    assert (
        f"data.csv:{row + 2}: {cause}" in folder.run(folder.write("data.csv", frame.to_csv(index=False)), status=3).err
    )


def test_vectors_that_numpy_shortened_are_refused(folder):
    path = folder.write("data.csv", passages(1536, str)[1].to_csv(index=False))
    assert 'data.csv:2: the vector in "ada" was saved with "..."' in folder.run(path, status=3).err


def test_a_spreadsheets_empty_last_column(folder):
    x, frame = passages()
    path = folder.write("data.csv", frame[["ada", "text"]].to_csv(index=False).replace("\n", ",\n"))
    assert answers(folder, path) == answers(folder, folder.save(x))
