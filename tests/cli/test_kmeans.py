"""k-means against a plain Lloyd loop in double precision, and against scikit-learn."""

import csv
import struct
import sys

import numpy as np
import pytest
import scipy.sparse
from helpers import ROWFIT, report, run, table
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import StandardScaler, normalize
from test_model_file import poke, rewritten

METRICS = {"cosine": (), "length": ("--weight", "length"), "euclidean": ("--metric", "euclidean")}
EUCLIDEAN = METRICS["euclidean"]
each_metric = pytest.mark.parametrize("metric", METRICS)
both_metrics = pytest.mark.parametrize("metric", ["cosine", "euclidean"])
each_storage = pytest.mark.parametrize("storage", ["dense", "sparse"])


def rounded(x):
    return np.asarray(x, np.float32).astype(float)


def sample(storage, rows=300, seed=1):
    """Overlapping groups of rows of unequal lengths. Sparse ones fill a fifth of their cells."""
    rng = np.random.default_rng(seed)
    columns = 11 if storage == "dense" else 70
    x = rng.normal(size=(6, columns))[rng.integers(6, size=rows)] + rng.normal(size=(rows, columns))
    if storage == "sparse":
        x *= rng.random(x.shape) < 0.2
    return rounded(x * rng.uniform(0.5, 2, (rows, 1)))


def blobs(storage, count, each):
    """Groups far apart, and each row's group."""
    rng = np.random.default_rng(2)
    groups = rng.permutation(np.arange(count * each) % count)
    x = np.repeat(np.eye(count), 3, axis=1)[groups] * rng.normal(10, 0.1, (count * each, 3 * count))
    return rounded(x if storage == "sparse" else x + 1), groups


def distances(x, centroids, metric):
    return cdist(x, centroids) if metric == "euclidean" else 1 - normalize(x) @ normalize(centroids).T


def lloyd(x, centroids, metric, most=300):
    """The last labels and centroids, and each iteration's moved rows and objective."""
    labels, moved, objectives = np.full(len(x), -1), [], []
    summed = normalize(x) if metric == "cosine" else x
    while len(moved) < most and 0 not in moved:
        gaps = distances(x, centroids, metric)
        before, labels = labels, gaps.argmin(1)
        for empty in np.setdiff1d(range(len(centroids)), labels):
            labels[np.where(np.bincount(labels)[labels] > 1, gaps.min(1), -1).argmax()] = empty
        centroids = np.array([summed[labels == cluster].mean(0) for cluster in range(len(centroids))])
        centroids = centroids if metric == "euclidean" else normalize(centroids)
        moved.append((labels != before).sum())
        objectives.append(((x - centroids[labels]) ** 2 if metric == "euclidean" else summed * centroids[labels]).sum())
    return labels, centroids, moved, objectives


class Folder:
    """Files in one directory, with one model."""

    def __init__(self, path):
        self.path, self.model = path, path / "model.rowfit"

    def save(self, x, storage="dense", name="data"):
        path = self.path / (name + (".npy" if storage == "dense" else ".npz"))
        x = np.asarray(x, np.float32)
        np.save(path, x) if storage == "dense" else scipy.sparse.save_npz(path, scipy.sparse.csr_matrix(x))
        return path

    def write(self, name, text):
        (self.path / name).write_text(text)
        return self.path / name

    def run(self, data, *flags, **options):
        return run("train", "kmeans", data, "-o", self.model, "-q", *flags, **options)

    def train(self, data, *flags, start=None):
        """Each metric's values over the iterations."""
        init = () if start is None else ("--init", self.save(start, name="start"))
        history = report("train", "kmeans", data, "-o", self.model, *flags, *init)["history"]
        return {key: [step[key] for step in history] for key in history[0]}

    def array(self, command, *words):
        run(command, self.model, *words, "-o", self.path / "out.npy")
        return np.load(self.path / "out.npy").astype(float)

    def centroids(self):
        return self.array("export", "centroids")

    def labels(self, data):
        return [int(row[-1]) for row in table("predict", self.model, data)]

    def sizes(self):
        return load_file(self.model)["sizes"].tolist()

    def tensors(self):
        return {name: tensor.tolist() for name, tensor in load_file(self.model).items() if name != "_xxh128"}


@pytest.fixture
def here(tmp_path):
    return Folder(tmp_path)


def assert_is_lloyd(here, x, start, metric, storage):
    """Gives the objectives as reported, and as they should be."""
    x, data = rounded(x), here.save(x, storage)
    history = here.train(data, *METRICS[metric], start=start)
    assert ("centroids" in load_file(here.model)) == (storage == "dense")
    labels, centroids, moved, objectives = lloyd(x, rounded(start), metric)
    assert history["moved"] == moved and here.labels(data) == labels.tolist()
    assert here.sizes() == np.bincount(labels).tolist()
    spread = np.median(abs(centroids), axis=0) if metric == "euclidean" else 1
    assert (abs(here.centroids() - centroids) <= 2e-7 * abs(centroids) + 1e-7 * spread).all()
    return history["objective"], objectives


@each_storage
@each_metric
@pytest.mark.parametrize("k", [7, 150])
def test_it_is_lloyds_loop(here, storage, metric, k):
    x = sample(storage, 500)
    got, wanted = assert_is_lloyd(here, x, x[:k], metric, storage)
    assert len(got) > 2 and got == pytest.approx(wanted, rel=1e-8)
    assert got == sorted(got, reverse=metric == "euclidean")


def awkward(name):
    rng = np.random.default_rng(3)
    if name == "far from the origin":
        return rounded(rng.normal([40.7, -74], 0.05, (400, 2))), "dense"
    if name == "unequal columns":
        return rounded(rng.random((400, 4)) * [1e9, 1e-3, 1e9, 1e-3]), "dense"
    if name == "a year beside sparse columns":
        return np.c_[rng.integers(2020, 2024, 300), sample("sparse")], "sparse"
    storage = name.split()[0]
    x = abs(sample(storage))
    x[:6, 1] = np.arange(1, 7)  # The start differs there by enough for a double to tell which is nearest.
    x[77, 1] = 1e12
    return rounded(x), storage


@pytest.mark.parametrize(
    "name",
    ["far from the origin", "unequal columns", "dense outlier", "sparse outlier", "a year beside sparse columns"],
)
def test_awkward_numbers_give_lloyds_clusters(here, name):
    x, storage = awkward(name)
    assert_is_lloyd(here, x, x[:6], "euclidean", storage)


@pytest.mark.parametrize("name", ["far from the origin", "unequal columns", "dense outlier", "sparse outlier"])
def test_awkward_numbers_give_the_true_objective(here, name):
    x, storage = awkward(name)
    history = here.train(here.save(x, storage), *EUCLIDEAN, start=x[:6])
    assert history["objective"][-1] == pytest.approx(lloyd(x, x[:6], "euclidean")[3][-1], rel=1e-3)


def test_cosine_far_from_the_origin_converges(here):
    x, _ = awkward("far from the origin")
    data = here.save(x)
    assert here.train(data, start=x[:6])["moved"][-1] == 0
    assert here.labels(data) == distances(x, here.centroids(), "cosine").argmin(1).tolist()


@each_storage
def test_fewer_directions_than_clusters_converge(here, storage):
    x = np.tile(sample(storage, 5), (30, 1)) * np.random.default_rng(0).uniform(1, 9, (150, 1))
    history = here.train(here.save(x, storage), "-k", 12)
    assert history["objective"][-1] == pytest.approx(150) and len(history["moved"]) < 20


@each_storage
@pytest.mark.parametrize("scale", [1e-12, 1e15])
@both_metrics
def test_the_scale_of_the_data_does_not_matter(here, storage, scale, metric):
    x = sample(storage, 100) * scale
    got, wanted = assert_is_lloyd(here, x, x[:4], metric, storage)
    assert got == pytest.approx(wanted, rel=1e-8, abs=0)


@pytest.mark.parametrize(("scale", "message"), [(1e20, "scale the data down"), (1e-20, "scale the data up")])
def test_numbers_past_the_limits_are_refused(here, scale, message):
    assert message in here.run(here.save(sample("dense") * scale), *EUCLIDEAN, status=3).err


@each_storage
def test_the_objective_is_scikit_learns(here, storage):
    x = sample(storage, 1500)
    wanted = KMeans(12, init=x[:12], n_init=1, tol=0).fit(x).inertia_
    history = here.train(here.save(x, storage), *EUCLIDEAN, start=x[:12])
    assert history["objective"][-1] == pytest.approx(wanted, rel=1e-3)


def test_max_iter_ends_a_run(here):
    x = sample("dense")
    _, centroids, moved, _ = lloyd(x, x[:9], "cosine", most=2)
    assert here.train(here.save(x), "--max-iter", 2, start=x[:9])["moved"] == moved and moved[-1] > 0
    np.testing.assert_allclose(here.centroids(), centroids, atol=1e-7)


@each_storage
@both_metrics
def test_empty_clusters_take_the_rows_that_fit_worst(here, storage, metric):
    x = sample(storage)
    assert_is_lloyd(here, x, x[[0, 0, 1, 2, 1, 0]], metric, storage)


@each_storage
@both_metrics
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_a_tie_goes_to_the_first_cluster(here, storage, metric, order):
    x = np.eye(9)[order]
    here.train(here.save(x, storage), *METRICS[metric], start=x)
    assert here.labels(here.save([x[0] + x[1], x[1], np.eye(9)[5]], storage)) == [0, 1, 0]


@each_storage
@both_metrics
def test_one_cluster_and_one_for_each_row(here, storage, metric):
    x = sample(storage, 40)
    data = here.save(x, storage)
    assert here.train(data, "-k", 1, *METRICS[metric])["moved"] == [40, 0]
    np.testing.assert_allclose(here.centroids(), lloyd(x, x[:1], metric)[1], atol=1e-6)
    for init in ("kmeans++", "random"):
        objective = here.train(data, "-k", 40, "--init", init, *METRICS[metric])["objective"][-1]
        assert sorted(here.labels(data)) == list(range(40))
        assert objective == pytest.approx(lloyd(x, x, metric)[3][-1], abs=1e-6)
    assert "more clusters than rows" in here.run(data, "-k", 41, *METRICS[metric], status=2).err


@each_storage
@both_metrics
@pytest.mark.parametrize("init", ["kmeans++", "random"])
def test_fewer_different_rows_than_clusters(here, storage, metric, init):
    different = sample(storage, 5)
    data, flags = here.save(np.tile(different, (7, 1)), storage), ("-k", 12, "--init", init, *METRICS[metric])
    assert "fewer different rows than clusters" in here.run(data, *flags).err
    assert here.train(data, *flags)["moved"][-1] == 0
    assert min(here.sizes()) == 1 and sum(here.sizes()) == 35
    assert distances(different, here.centroids(), metric).min(1).max() < 1e-6


@each_storage
def test_rows_of_zeros(here, storage):
    x = sample(storage, 60)
    here.train(here.save(x, storage), "-k", 4, start=x[:4])
    wanted, padded = here.tensors(), np.insert(x, [0, 30, 60], 0, axis=0)
    data = here.save(padded, storage)
    assert "left out 3 rows" in here.run(data, "--init", here.save(x[:4], name="start")).err
    assert here.tensors() == wanted
    done = run("predict", here.model, data, "--scores")
    assert done.out.startswith("0\t0\n") and "3 rows with only zeros" in done.err
    assert "rows with a direction" in here.run(data, "-k", 61, status=2).err
    assert "centroid 1 of --init" in here.run(data, "--init", here.save(padded[:3], name="start"), status=3).err
    assert_is_lloyd(here, padded, padded[:4], "euclidean", storage)


@each_storage
def test_nothing_but_zeros(here, storage):
    data = here.save(np.zeros((6, 4)), storage)
    assert "only zeros" in here.run(data, "-k", 2, status=3).err
    assert here.train(data, "-k", 2, *EUCLIDEAN)["objective"] == [0, 0]
    assert here.labels(data) == [0] * 6 and here.centroids().tolist() == [[0] * 4] * 2


@each_storage
def test_rows_that_cancel_leave_a_centroid_of_zeros(here, storage):
    data = here.save([np.eye(9)[2], -np.eye(9)[2]], storage)
    assert here.train(data, "-k", 1)["objective"] == [0, 0]
    assert table("predict", here.model, data, "--scores") == [["0", "0"]] * 2 and not here.centroids().any()


@each_storage
@both_metrics
def test_greedy_seeding_finds_separate_blobs(here, storage, metric):
    x, groups = blobs(storage, 20, 15)
    data, found = here.save(x, storage), set()
    for seed in range(3):
        assert here.train(data, "-k", 20, "--seed", seed, *METRICS[metric])["moved"] == [300, 0]
        labels = here.labels(data)
        assert len(set(zip(groups, labels, strict=True))) == len(set(labels)) == 20
        found.add(tuple(labels))
    assert len(found) == 3


@pytest.mark.parametrize("origin", [[40.7, -74], [1.7e5, 5e4]])
def test_greedy_seeding_far_from_the_origin(here, origin):
    rng = np.random.default_rng(4)
    grid = np.array([(i, j) for i in range(4) for j in range(4)])
    x = origin + (np.tile(grid, (20, 1)) + rng.normal(0, 0.01, (320, 2))) * origin[0] / 1000
    assert here.train(here.save(x), "-k", 16, *EUCLIDEAN)["moved"] == [320, 0] and here.sizes() == [20] * 16


@pytest.mark.parametrize(("metric", "outlier"), [("cosine", False), ("euclidean", False), ("euclidean", True)])
def test_restarts_keep_the_best(here, metric, outlier):
    data = here.save(awkward("dense outlier")[0] if outlier else sample("dense"))
    flags, best = ("-k", 12, "--init", "random", *METRICS[metric]), min if metric == "euclidean" else max
    kept = []
    for restarts in range(1, 7):
        history = here.train(data, *flags, "--restarts", restarts)
        kept.append(report("eval", here.model, data)["objective"])
    assert kept == [best(kept[: i + 1]) for i in range(6)] and kept[-1] != kept[0]
    ends = dict(zip(history["restart"], history["objective"], strict=True))
    assert list(ends) == [1, 2, 3, 4, 5, 6] and kept[-1] == pytest.approx(best(ends.values()), rel=1e-6)


@each_storage
@both_metrics
def test_valid_and_holdout(here, storage, metric):
    x, flags = sample(storage, 400), ("-k", 5, *METRICS[metric])
    data, valid = here.save(x[:300], storage), here.save(x[300:], storage, "valid")
    here.train(data, *flags)
    plain = here.model.read_bytes()
    history = here.train(data, *flags, "--valid", valid)
    gaps = distances(x[300:], here.centroids(), metric).min(1)
    assert history["valid_objective"][-1] == pytest.approx(sum(1 - gaps if metric == "cosine" else gaps**2))
    assert here.model.read_bytes() == plain

    history = here.train(data, *flags, "--holdout", 0.25)
    assert 200 < sum(here.sizes()) < 250
    whole = report("eval", here.model, data)["objective"]
    assert history["objective"][-1] + history["valid_objective"][-1] == pytest.approx(whole)
    both = here.train(data, *flags, "--holdout", 0.25, "--valid", valid)
    assert both["holdout_objective"] == history["valid_objective"] != both["valid_objective"]
    assert "takes none" in here.run(data, "--holdout", 1e-9, status=2).err
    assert "outside the holdout" in here.run(data, "--holdout", 0.5, "-k", 299, status=2).err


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


@pytest.mark.parametrize(
    ("columns", "flags", "status", "message"),
    [
        (11, ("-k", 4), 2, "--init gives 3 centroids"),
        (11, ("--restarts", 2), 2, "leave out --restarts"),
        (11, ("--weight", "length", *EUCLIDEAN), 2, "is for --metric cosine"),
        (11, ("--ngrams", 2), 2, "are for documents"),
        (11, ("--init", "kmeans"), 2, "must be kmeans++, random or a file"),
        (10, (), 3, "have 10 columns, but the data has 11"),
    ],
)
def test_options_that_do_not_fit(here, columns, flags, status, message):
    x = sample("dense")
    assert message in here.run(here.save(x), "--init", here.save(x[:3, :columns], name="c"), *flags, status=status).err
    assert not here.model.exists()


@each_storage
def test_inspect_lists_sizes_and_top_columns(here, storage):
    x = abs(sample(storage))
    data, names = here.save(x, storage), here.write("names.txt", "".join(f"n{i}\n" for i in range(x.shape[1])))
    here.train(data, "-k", 4)
    clusters, lines = report("inspect", here.model)["clusters"], table("inspect", here.model, "--names", names)[-4:]
    assert [cluster["size"] for cluster in clusters] == np.bincount(here.labels(data)).tolist()
    for cluster, line, centroid in zip(clusters, lines, here.centroids(), strict=True):
        top = np.argsort(-centroid)[:10]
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
    assert tops == [SAMPLES[i] for i in here.centroids().argmax(1)]


def test_transpose(here):
    x = sample("dense", 30)
    data, turned = here.write("a.csv", as_csv(x, GENES, SAMPLES)), here.write("b.csv", as_csv(x.T, SAMPLES, GENES))
    here.train(turned, "-k", 3)
    wanted, predictions = here.model.read_bytes(), table("predict", here.model, turned)
    here.train(data, "-k", 3, "--transpose")
    assert here.model.read_bytes() == wanted
    assert table("predict", here.model, data, "--transpose") == predictions
    assert [row[0] for row in predictions] == SAMPLES


@both_metrics
def test_standardize_is_standard_scaler(here, metric):
    x = rounded(sample("dense", 400) * np.logspace(-3, 7, 11) + np.logspace(-2, 8, 11))
    x[:, 4] = np.float32(0.1)
    scaler = StandardScaler().fit(x[:300])
    z = scaler.transform(x)
    labels, centroids, moved, _ = lloyd(z[:300], z[:5], metric)
    data = here.save(x[:300])
    assert here.train(data, "--standardize", *METRICS[metric], start=z[:5])["moved"] == moved
    assert here.labels(data) == labels.tolist()
    np.testing.assert_allclose(here.tensors()["column_means"], scaler.mean_, rtol=1e-6)
    np.testing.assert_allclose(here.tensors()["column_deviations"], scaler.scale_, rtol=1e-6)
    wanted = distances(z[300:], centroids, metric)
    np.testing.assert_allclose(here.array("transform", here.save(x[300:])), wanted, atol=1e-5)
    assert "is for dense numbers" in here.run(here.save(x, "sparse"), "--standardize", status=2).err


@pytest.mark.parametrize("flags", [(), ("--standardize",)])
def test_named_columns_are_matched_by_name(here, flags):
    x, order = sample("dense", 30), np.random.default_rng(5).permutation(11)
    here.train(here.write("a.csv", as_csv(x, GENES, SAMPLES)), "-k", 3, *flags)

    def predict(x, columns):
        return run("predict", here.model, here.write("b.csv", as_csv(x, GENES, columns)), "--scores")

    wanted, extra = predict(x, SAMPLES).out, predict(np.c_[np.ones(30), x], ["extra", *SAMPLES])
    assert predict(x[:, order], [SAMPLES[i] for i in order]).out == wanted
    assert extra.out == wanted and "1 column that training never saw" in extra.err
    fewer = predict(x[:, 1:], SAMPLES[1:])
    assert fewer.out == predict(np.c_[np.zeros(30), x[:, 1:]], SAMPLES).out and "lacks 1 named column" in fewer.err


@each_storage
def test_later_data_with_fewer_or_more_columns(here, storage):
    x = sample(storage, 100)
    here.train(here.save(x, storage), "-k", 5, *EUCLIDEAN)
    centroids, padded = here.centroids(), np.c_[x[:, :-3], np.zeros((100, 3))]
    got = here.array("transform", here.save(x[:, :-3], storage))
    np.testing.assert_allclose(got, cdist(padded, centroids), rtol=1e-5)
    wider = here.save(np.c_[x, np.ones((100, 2))], storage)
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
    # A child's peak starts at its parent's, so a small process stands between.
    measure = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    program = (sys.executable, "-S", "-c", measure, ROWFIT)
    assert int(here.run(data, "-k", 2, *METRICS[metric], program=program).out) < 100_000
    assert int(run("predict", here.model, data, "-o", here.path / "out", program=program).out) < 100_000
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
        ("dense", poke("width", "<Q", 12), "column_means"),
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
    assert "kind mf, not kmeans" in run("recommend", models["dense"], small, status=3).err
    assert "kind kmeans, not mf" in run("transform", small_model, data, status=3).err
    assert "is for a kmeans model" in run("predict", small_model, small, "--scores", status=2).err
    assert "--labels is for" in run("eval", small_model, small, "--labels", data, status=2).err
    assert "user_factors" in run("export", small_model, "centroids", status=2).err
    assert "centroids" in run("export", models["sparse"], "user_factors", status=2).err
    assert "documents" in run("predict", models["text"], data, status=3).err
