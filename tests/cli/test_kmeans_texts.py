"""Clusters of vectors that are described by the texts of their rows."""

import json

import numpy as np
import pandas as pd
import pytest
from clusters import METRICS as FLAGS
from clusters import Folder, both_metrics, distances
from helpers import report, run, table
from jobs import assert_as_plain

TOPICS = ["printer", "invoice", "password"]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def tickets(columns=70):
    rng = np.random.default_rng(1)
    topics = rng.integers(3, size=150)
    x = (3 * rng.normal(size=(3, columns))[topics] + rng.normal(size=(150, columns))).astype(np.float32)
    return x, [f"Please help: the {TOPICS[topic]} fails, ticket n{row}" for row, topic in enumerate(topics)]


def clusters_of(folder):
    return report("inspect", folder.model)["clusters"]


@both_metrics
@pytest.mark.parametrize("flags", [(), ("--holdout", 0.2), ("--method", "tree")])
def test_words_and_nearest_rows(folder, metric, flags):
    x, texts = tickets()
    data = folder.save(x)
    folder.run(data, "-k", 3, *FLAGS[metric], *flags)
    centroids = folder.centroids()
    folder.run(data, "-k", 3, "--texts", folder.write("texts", "\n".join(texts)), *FLAGS[metric], *flags)
    assert (folder.centroids() == centroids).all()
    for cluster, gaps in zip(clusters_of(folder), distances(x, centroids, metric).T, strict=True):
        rows = np.argsort(gaps)[:3].tolist()
        assert cluster["example_rows"] == rows and cluster["examples"] == [texts[row] for row in rows]
        assert cluster["top"][0] == texts[rows[0]].split()[3] and "the" not in cluster["top"]
        assert all(weight < 0.05 * cluster["weights"][0] for weight in cluster["weights"][1:])
    assert ["example.2", str(rows[0]), texts[rows[0]]] in table("inspect", folder.model)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_a_column_of_text_beside_the_vectors(folder, kind):
    x, texts = tickets()
    folder.run(folder.save(x), "-k", 3, "--texts", folder.write("texts", "\n".join(texts)))
    wanted, centroids, labels = clusters_of(folder), folder.centroids(), folder.labels(folder.save(x))
    frame = pd.DataFrame(x).add_prefix("x") if kind == "csv" else pd.DataFrame({"embedding": x.tolist()})

    def save(name, rows):
        lines = rows.to_csv(index=False) if kind == "csv" else "\n".join(map(json.dumps, rows.to_dict("records")))
        return folder.write(f"{name}.{kind}", lines)

    whole = frame.assign(text=texts)
    for files in ([save("all", whole)], [save("first", whole[:40]), save("second", whole[40:])]):
        folder.run(*files, "-k", 3)
        assert clusters_of(folder) == wanted and (folder.centroids() == centroids).all()
        assert len(table("predict", folder.model, save("all", whole))[0]) == 1
        assert folder.labels(save("all", whole)) == folder.labels(save("bare", frame)) == labels
    folder.run(save("all", whole), "-k", 3, "--drop-columns", "text")
    assert "examples" not in clusters_of(folder)[0]


def test_blank_lines_are_rows_without_a_text(folder):
    x, texts = tickets()
    texts = ["" if row % 3 != 1 else text for row, text in enumerate(texts)]
    folder.run(folder.save(x), "-k", 3, "--texts", folder.write("texts", "\r\n".join(texts) + "\r\n\r\n"))
    for cluster in clusters_of(folder):
        assert cluster["examples"] == [texts[row] for row in cluster["example_rows"]] and all(cluster["examples"])


@pytest.mark.parametrize("count", [149, 151])
def test_another_count_of_texts_is_refused(folder, count):
    texts = folder.write("texts", "some words\n" * count)
    said = folder.run(folder.save(tickets()[0]), "--texts", texts, status=3).err
    assert f"--texts has {count} texts, but the data has 150 rows" in said and "iteration" not in said


def test_long_and_hostile_texts_stay_text(folder):
    texts = folder.write("texts", "\n".join(["é" * 500, "a \x1b[2Jb and then some more words", "?"]))
    folder.run(folder.save(np.eye(3)), "-k", 3, "--texts", texts)
    assert ["é" * 98 + "..."] in [cluster["examples"] for cluster in clusters_of(folder)]
    assert "\x1b" not in run("inspect", folder.model).out


def test_processes(mpich, folder):
    x, texts = tickets()
    pd.DataFrame(x).add_prefix("x").assign(text=texts).to_csv(folder.path / "all.csv", index=False)
    assert_as_plain(mpich, [3], folder.model, "kmeans", folder.path / "all.csv", "-k", 5)
    texts[60] = ""
    assert_as_plain(
        mpich, [3], folder.model, "kmeans", folder.save(x), "--texts", folder.write("texts", "\n".join(texts))
    )
