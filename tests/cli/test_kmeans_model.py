"""Using a k-means model: its answers and exports, how later data meets its columns, and the checks of its file."""

import csv
import struct

import numpy as np
import pytest
from clusters import (
    EUCLIDEAN,
    METRICS,
    Folder,
    both_metrics,
    distances,
    each_metric,
    each_storage,
    sample,
)
from helpers import learnt, measured, report, run, table
from scipy.spatial.distance import cdist
from sklearn.metrics import normalized_mutual_info_score
from test_model_file import poke, rewritten


@each_storage
@each_metric
def test_predict_transform_and_eval(here, storage, metric):
    x = sample(storage, 400)
    here.train(here.save(x[:300], storage), "-k", 19, *METRICS[metric])
    wanted = distances(x[300:], here.centroids(), metric)
    scores = wanted.min(1) if metric == "euclidean" else 1 - wanted.min(1)
    classes = (wanted.argmin(1) + (np.arange(100) % 3 == 0)) % 4
    labels = here.write("labels.txt", "".join(f"class{name}\n" for name in classes))
    for later in ("dense", "sparse"):
        data = here.save(x[300:], later)
        got = np.array(table("predict", here.model, data, "--scores"), float)
        assert got[:, 0].tolist() == wanted.argmin(1).tolist()
        np.testing.assert_allclose(got[:, 1], scores, rtol=1e-5)
        np.testing.assert_allclose(here.array("transform", data), wanted, rtol=1e-5)
        assert report("eval", here.model, data, "--labels", labels) == {
            "objective": pytest.approx(sum(scores**2 if metric == "euclidean" else scores)),
            "rows": 100,
            "nmi": pytest.approx(normalized_mutual_info_score(classes, wanted.argmin(1))),
        }
    assert "nmi" not in report("eval", here.model, data)


@each_metric
def test_objectives_are_sums_of_the_rows_scores(here, metric):
    data = here.save(sample("dense"))
    history = here.train(data, "--valid", data, *METRICS[metric])
    weights = np.linalg.norm(sample("dense"), axis=1) if metric == "length" else 1  # Only training weighs its rows.
    scores = np.array([float(row[1]) for row in table("predict", here.model, data, "--scores")])
    fits = scores**2 if metric == "euclidean" else scores
    assert history["valid_objective"][-1] == pytest.approx(fits.sum(), rel=1e-5)
    assert history["objective"][-1] == pytest.approx((fits * weights).sum(), rel=1e-5)


@pytest.mark.parametrize(("k", "classes"), [(1, 1), (1, 3), (3, 1), (3, 30)])
def test_nmi_at_its_edges(here, k, classes):
    data, labels = here.save(sample("dense", 30)), np.arange(30) % classes
    here.train(data, "-k", k)
    np.save(here.path / "labels.npy", labels)
    got = report("eval", here.model, data, "--labels", here.path / "labels.npy")["nmi"]
    assert got == pytest.approx(normalized_mutual_info_score(labels, here.labels(data)), abs=1e-9)


@each_storage
@pytest.mark.parametrize("suffix", ["npy", "txt", "csv", "tsv", "npz", "mtx", "svm"])
def test_exported_centroids_start_a_run_that_has_converged(here, storage, suffix):
    data, exported = here.save(sample(storage), storage), here.path / f"centroids.{suffix}"
    here.train(data, "-k", 6, *EUCLIDEAN)
    wanted = here.tensors()
    run("export", here.model, "centroids", "-o", exported)
    if suffix == "txt":
        np.testing.assert_array_equal(np.loadtxt(exported, np.float32), here.centroids())
    assert here.train(data, "--init", exported, *EUCLIDEAN)["moved"] == [300, 0]
    assert here.tensors() == wanted


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("suffix", ["npy", "csv", "mtx", "svm"])
def test_exported_centroids_keep_the_index_base(here, base, suffix):
    data = here.write("data.svm", "".join(f"1 {base + i % 3 * 4}:{1 + i}\n" for i in range(12)))
    here.train(data, "-k", 3)
    wanted = here.tensors()
    run("export", here.model, "centroids", "-o", here.path / f"centroids.{suffix}")
    here.train(data, "--init", here.path / f"centroids.{suffix}")
    assert here.tensors() == wanted


@each_storage
def test_inspect_lists_sizes_and_top_columns(here, storage):
    x = abs(sample(storage))
    data, names = here.save(x, storage), here.write("names.txt", "".join(f"n{i}\n" for i in range(x.shape[1])))
    here.train(data, "-k", 4)
    clusters, lines = report("inspect", here.model)["clusters"], table("inspect", here.model, "--names", names)[-4:]
    assert [cluster["size"] for cluster in clusters] == np.bincount(here.labels(data)).tolist()
    centre = np.average(here.centroids(), 0, [cluster["size"] for cluster in clusters]) * (storage == "dense")
    for cluster, line, centroid in zip(clusters, lines, here.centroids(), strict=True):
        top = np.argsort(centre - centroid)[:10]
        assert cluster["top"] == [str(i) for i in top] and cluster["weights"] == pytest.approx(centroid[top])
        assert line[1:] == [str(cluster["size"]), ", ".join(f"n{i}" for i in top)]
    assert "names: 2" in run("inspect", here.model, "--names", here.write("few.txt", "a\nb\n"), status=3).err
    here.train(data, "-k", 4, "--names", names)
    assert table("inspect", here.model)[-4:] == lines


def as_csv(x, rows, columns):
    lines = [["name", *columns], *([name, *map(str, row)] for name, row in zip(rows, x.tolist(), strict=True))]
    return "".join(",".join(line) + "\n" for line in lines)


def read_csv(path):
    return list(csv.reader(path.read_text().splitlines()))


GENES, SAMPLES = [f"gene{i}" for i in range(30)], [f"sample{i}" for i in range(11)]


def test_names_reach_every_output(here):
    data, out = here.write("genes.csv", as_csv(sample("dense", 30), GENES, SAMPLES)), here.path / "out.csv"
    here.train(data, "-k", 3)
    run("predict", here.model, data, "--scores", "-o", out)
    assert read_csv(out)[0] == ["id", "cluster", "similarity"] and [row[0] for row in read_csv(out)[1:]] == GENES
    run("transform", here.model, data, "-o", out)
    assert [row[0] for row in read_csv(out)[1:]] == GENES and len(read_csv(out)[0]) == 4
    run("export", here.model, "centroids", "-o", out)
    assert read_csv(out)[0] == SAMPLES
    tops = [cluster["top"][0] for cluster in report("inspect", here.model)["clusters"]]
    centre = np.average(here.centroids(), 0, np.bincount(here.labels(data)))
    assert tops == [SAMPLES[i] for i in (here.centroids() - centre).argmax(1)]


def test_transpose(here):
    x = sample("dense", 30)
    data, turned = here.write("a.csv", as_csv(x, GENES, SAMPLES)), here.write("b.csv", as_csv(x.T, SAMPLES, GENES))
    here.train(turned, "-k", 3)
    wanted, predictions = learnt(here.model), table("predict", here.model, turned)
    here.train(data, "-k", 3, "--transpose")
    assert learnt(here.model) == wanted
    assert table("predict", here.model, data) == table("predict", here.model, turned, "--no-transpose") == predictions
    assert [row[0] for row in predictions] == SAMPLES


@pytest.mark.parametrize("flags", [(), ("--standardize",)])
def test_named_columns_are_matched_by_name(here, flags):
    x, order = sample("dense", 30), np.random.default_rng(5).permutation(11)
    here.train(here.write("a.csv", as_csv(x, GENES, SAMPLES)), "-k", 3, *flags)

    def predict(x, columns, **options):
        return run("predict", here.model, here.write("b.csv", as_csv(x, GENES, columns)), "--scores", **options)

    wanted = predict(x, SAMPLES).out
    assert predict(x[:, order], [SAMPLES[i] for i in order]).out == wanted
    assert predict(np.c_[np.ones(30), x], ["extra", *SAMPLES]).out == wanted
    assert f'lacks the column "{SAMPLES[0]}"' in predict(x[:, 1:], SAMPLES[1:], status=3).err


def test_later_sparse_data_with_fewer_or_more_columns(here):
    x = sample("sparse", 100)
    here.train(here.save(x, "sparse"), "-k", 5, *EUCLIDEAN)
    centroids, padded = here.centroids(), np.c_[x[:, :-3], np.zeros((100, 3))]
    got = here.array("transform", here.save(x[:, :-3], "sparse"))
    np.testing.assert_allclose(got, cdist(padded, centroids), rtol=1e-5)
    wider = here.save(np.c_[x, np.ones((100, 2))], "sparse")
    assert "2 columns that training never saw" in run("predict", here.model, wider).err
    assert here.labels(wider) == cdist(x, centroids).argmin(1).tolist()


@pytest.mark.parametrize("base", [0, 1])
def test_the_index_base_is_the_models(here, base):
    data = here.write("data.svm", "".join(f"0 {base + i}:1\n" for i in range(8)))
    here.train(data, start=np.eye(8))
    assert [cluster["top"] for cluster in report("inspect", here.model)["clusters"]] == [
        [str(base + i)] for i in range(8)
    ]
    assert here.labels(here.write("later.svm", "0 3:1\n0 5:1\n")) == [3 - base, 5 - base]
    assert here.labels(here.write("later.svm", "0 0:1 3:2\n")) == [3 - base]
    assert table("predict", here.model, here.write("later.svm", "0 3:1\n"), "--index-base", 1 - base) == [
        [f"{2 + base}"]
    ]


@pytest.mark.release_build
@both_metrics
def test_a_huge_feature_number_takes_no_memory(here, metric):
    data = here.write("data.svm", "".join(f"0 {1 + i % 2}:1 {2_000_000_000 - i % 2}:5\n" for i in range(100)))
    training = ("train", "kmeans", data, "-o", here.model, "-q", "-k", 2, *METRICS[metric])
    for words in training, ("predict", here.model, data, "-o", here.path / "out"):
        status, peak, said = measured(*words)
        assert status == 0 and peak * 1024 < 100_000, said
    tops = sorted(cluster["top"] for cluster in report("inspect", here.model)["clusters"])
    assert tops == [["1999999999", "2"], ["2000000000", "1"]]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    made = {kind: Folder(tmp_path_factory.mktemp(kind)) for kind in ("dense", "sparse", "text")}
    genes = made["dense"].write("data.csv", as_csv(sample("dense", 30), GENES, SAMPLES))
    made["dense"].run(genes, "-k", 3, "--standardize")
    made["sparse"].run(made["sparse"].save(sample("sparse"), "sparse"), "-k", 3)
    made["text"].run(made["text"].write("data.txt", "red apple\ngreen apple\nblue sky\ngrey sky\n"), "-k", 3)
    return {kind: folder.model for kind, folder in made.items()}


def poke_second(name, form, value):
    return lambda h, data: struct.pack_into(form, data, h[name]["data_offsets"][0] + struct.calcsize(form), value)


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("dense", lambda h, _: h["__metadata__"].update(clusters="4"), "sizes"),
        ("dense", lambda h, _: h["__metadata__"].update(clusters="0"), "clusters"),
        ("dense", lambda h, _: h["__metadata__"].pop("clusters"), "clusters"),
        ("dense", lambda h, _: h["__metadata__"].update(metric="manhattan"), "metric"),
        ("dense", lambda h, _: h["centroids"].update(shape=[11, 3]), "centroids"),
        ("dense", lambda h, _: h.pop("column_means"), "column_means"),
        ("dense", poke("centroids", "<f", float("nan")), "centroids"),
        ("dense", poke("centroids", "<f", 1e30), "centroids"),
        ("dense", poke("column_deviations", "<f", 0), "column_deviations"),
        ("dense", poke("width", "<Q", 12), "column_names"),
        ("dense", poke("storage", "<I", 3), "storage"),
        ("dense", poke("storage", "<I", 1), "columns"),
        ("sparse", poke("width", "<Q", 5), "columns"),
        ("sparse", poke("columns", "<I", 9), "columns"),
        ("sparse", poke("centroid_starts", "<Q", 1), "centroid_"),
        ("sparse", poke_second("centroid_starts", "<Q", 2**40), "centroid_"),
        ("sparse", poke("centroid_features", "<I", 70), "centroid_features"),
        ("sparse", poke_second("centroid_features", "<I", 0), "centroid_features"),
        ("sparse", poke("centroid_values", "<f", float("inf")), "centroid"),
        ("text", poke("width", "<Q", 2), "vocabulary"),
        ("text", poke("idf", "<f", 0), "idf"),
        ("text", poke_second("vocabulary.offsets", "<Q", 2**50), "vocabulary"),
        ("text", lambda h, _: h["__metadata__"].update(ngrams="99"), "ngrams"),
    ],
)
def test_an_inconsistent_model_is_refused(models, model, kind, change, message):
    model.write_bytes(rewritten(models[kind], lambda *_: None))
    run("inspect", model)
    model.write_bytes(rewritten(models[kind], change))
    assert message in run("inspect", model, status=3).err.replace(str(model), "")


def test_a_model_of_the_wrong_kind_is_named(models, small_model, small, here):
    data = here.save(sample("dense"))
    assert "lists items, not one of kind kmeans" in run("recommend", models["dense"], small, status=3).err
    assert "kind mf transforms no rows" in run("transform", small_model, data, status=3).err
    assert "--scores does not apply" in run("predict", small_model, small, "--scores", status=2).err
    assert "--labels does not apply" in run("eval", small_model, small, "--labels", data, status=2).err
    assert "user_factors" in run("export", small_model, "centroids", status=2).err
    assert "centroids" in run("export", models["sparse"], "user_factors", status=2).err
    assert "documents" in run("predict", models["text"], data, status=3).err
