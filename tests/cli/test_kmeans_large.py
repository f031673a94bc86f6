"""k-means for many clusters and large data: seeding in rounds, the tolerance, trees, halves and weights."""

from functools import partial

import numpy as np
import pytest
from clusters import EUCLIDEAN, Folder, both_metrics, distances, each_metric, each_storage, sample
from clusters import METRICS as FLAGS
from cpus import SCALAR, each_kernel_set, running
from helpers import kill_after, peak_megabytes, report, train_kind
from jobs import assert_as_plain
from safetensors.numpy import save_file
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import adjusted_rand_score, silhouette_score

train = partial(train_kind, "kmeans")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def blobs(sizes, columns=40, spread=0.02, seed=1):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(sizes), columns))[labels] + spread * rng.normal(size=(len(labels), columns))
    return x.astype(np.float32), labels


def embeddings(rows, columns=48):
    return blobs([rows // 100] * 100, columns, spread=1)[0]


@both_metrics
def test_seeding_in_rounds_finds_every_group_however_small(folder, metric):
    x, labels = blobs([2000] * 3 + [100] * 40 + [2] * 20, spread=0.005)
    folder.train(data := folder.save(x), "-k", 63, "--max-iter", 1, *FLAGS[metric])
    assert adjusted_rand_score(labels, folder.labels(data)) == 1


def test_one_far_group_does_not_take_a_rounds_seeds(folder):
    x, labels = blobs([60] * 120, spread=0.001)
    x *= (1.1 ** labels[:, None]).astype(np.float32)
    x = (x + 0.001 * np.random.default_rng(0).normal(size=x.shape)).astype(np.float32)
    ours = folder.train(folder.save(x), "-k", 120, "--max-iter", 1, *EUCLIDEAN)["objective"][0]
    seeds = kmeans_plusplus(x.astype(float), 120, random_state=0)[0]
    assert ours < 1.3 * KMeans(120, init=seeds, max_iter=1).fit(x.astype(float)).inertia_


@each_storage
def test_rounds_are_nearly_as_good_as_one_seed_at_a_time(folder, storage):
    x = embeddings(4000) if storage == "dense" else sample("sparse", 4000)
    folder.train(data := folder.save(x, storage), "-k", 200, "--max-iter", 1, *EUCLIDEAN)
    theirs = KMeans(200, init=kmeans_plusplus(x, 200, random_state=0)[0], max_iter=1).fit(x).inertia_
    assert report("eval", folder.model, data)["objective"] < 1.02 * theirs


@pytest.mark.parametrize("method", ["lloyd", "tree"])
def test_fewer_different_rows_than_clusters(folder, method):
    x = np.repeat(blobs([1] * 30)[0], 200, axis=0)
    folder.train(data := folder.save(x), "-k", 100, "--method", method, *EUCLIDEAN)
    assert sum(folder.sizes()) == len(x) and report("eval", folder.model, data)["objective"] < 1e-6


@both_metrics
def test_the_tolerance_ends_a_run_at_the_first_small_gain(folder, metric):
    x = embeddings(5000)
    words = (folder.save(x), "-k", 30, *FLAGS[metric])
    whole = folder.train(*words, "--tolerance", 0)
    objectives, total = np.array(whole["objective"]), len(x) if metric == "cosine" else (x.astype(float) ** 2).sum()
    gains = abs(np.diff(objectives)) / np.minimum(objectives, total - objectives)[1:]
    assert whole["moved"][-1] == 0
    for tolerance, flags in ((1e-4, ()), (1e-2, ("--tolerance", 0.01))):
        steps = 2 + np.argmax(gains < tolerance)
        assert folder.train(*words, *flags)["objective"] == whole["objective"][:steps] and steps < len(objectives)


@each_storage
@each_metric
def test_a_tree_gives_an_ordinary_model(folder, storage, metric):
    x = embeddings(6000) if storage == "dense" else sample("sparse", 6000)
    words = (data := folder.save(x, storage), "-k", 150, *FLAGS[metric])
    folder.train(*words)
    flat = report("eval", folder.model, data)["objective"]
    assert len(folder.train(*words, "--method", "tree")["step"]) == 1
    labels, sizes = folder.labels(data), np.array(folder.sizes())
    gaps = distances(x, folder.centroids(), metric)
    assert np.allclose(gaps[np.arange(len(x)), labels], gaps.min(1), atol=1e-5)
    assert sizes.tolist() == np.bincount(labels).tolist()
    assert abs(report("eval", folder.model, data)["objective"] / flat - 1) < 0.15


def test_a_tree_shares_out_its_clusters_by_rows(folder):
    x, groups = blobs([4000, 1000], 8, spread=0.01)
    x[groups == 1] *= 30
    spreads = {}
    for method in ("lloyd", "tree"):
        folder.train(folder.save(x), "-k", 100, "--method", method, *EUCLIDEAN)
        spreads[method] = np.std(folder.sizes()) / 50
    assert spreads["tree"] < 0.4 and spreads["lloyd"] > 2


@pytest.mark.parametrize("rows, clusters", [(1, 1), (50, 1), (50, 50), (700, 699), (70_000, 66_000)])
def test_trees_of_any_depth(folder, rows, clusters):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    folder.train(folder.save(x), "-k", clusters, "--method", "tree", *EUCLIDEAN)
    assert len(folder.sizes()) == clusters and sum(folder.sizes()) == rows and min(folder.sizes()) > 0


def test_a_tree_takes_no_centroids(folder):
    data = folder.save(sample("dense"))
    assert "--method tree cannot start" in folder.run(data, "--method", "tree", "--init", data, status=2).err


@pytest.fixture(scope="module", params=["dense", "sparse", "weighted"])
def large(request, tmp_path_factory):
    """Enough that seeding goes by rounds, and that a tree's root takes a sample."""
    folder, x = Folder(tmp_path_factory.mktemp("data")), embeddings(3600, 36)
    if request.param == "weighted":
        header = ",".join([*(f"x{column}" for column in range(36)), "w"])
        weights = np.random.default_rng(2).integers(4, size=len(x)) / 3
        np.savetxt(folder.path / "data.csv", np.c_[x, weights], "%.4g", ",", header=header, comments="")
        return folder.path / "data.csv", "--weight-column", "w", *EUCLIDEAN
    return (folder.save(x if request.param == "dense" else sample("sparse", 3600), request.param),)


MANY = [("-k", 140, "--max-iter", 3), ("-k", 140, "--method", "tree"), ("-k", "3,140,9", "--max-iter", 2)]
each_way = pytest.mark.parametrize("flags", MANY, ids=["rounds", "tree", "choice"])


@each_way
def test_threads(large, model, flags):
    assert len({train(large[0], model, *large[1:], *flags, "-j", n) for n in (1, 2, 7)}) == 1


@each_way
def test_processes(mpich, large, model, flags):
    assert_as_plain(mpich, [3], model, "kmeans", *large, *flags)


@each_kernel_set
def test_kernel_sets(folder, kernels):
    _, own = running(kernels)
    data = folder.save(embeddings(1000, 133))
    for flags in (("-k", 130, "--max-iter", 2), ("-k", 40, "--method", "tree", *EUCLIDEAN)):
        wanted = train(data, folder.model, *flags, **SCALAR)
        assert train(data, folder.model, *flags, **own) == wanted
        assert (
            train(data, folder.model, *flags, **own | {"env": {}}) == wanted
        )  # With dot products, where there are any.


@pytest.mark.parametrize(
    "flags", [("-k", 40, "--method", "tree", "--restarts", 150), ("-k", "2,3,40", "--restarts", 12)]
)
def test_kill_and_resume(folder, flags):
    data, checkpoint = folder.save(sample("dense")), folder.path / "checkpoint"
    steps = len(folder.train(data, *flags)["step"])
    straight = folder.model.read_bytes()
    words = ("train", "kmeans", data, "-o", folder.path / "resumed", *flags, "--checkpoint", checkpoint)
    kill_after(max(steps - 130, 3), *words, "--checkpoint-every", 0)
    assert not (folder.path / "resumed").exists()
    report(*words)
    assert (folder.path / "resumed").read_bytes() == straight and not checkpoint.exists()


@each_storage
@both_metrics
def test_choosing_k(folder, storage, metric):
    x, _ = blobs([50] * 6, spread=0.3)
    x = x if storage == "dense" else np.c_[x, np.zeros((len(x), 200))]
    data = folder.save(x, storage)
    found = report("train", "kmeans", data, "-o", folder.path / "best", "-k", "12,1,6,3", *FLAGS[metric])
    assert found["clusters"] == 6 and [step["step"] for step in found["history"]] == list(range(1, found["steps"] + 1))
    for trial, clusters in zip(found["trials"], (12, 1, 6, 3), strict=True):
        alone = train(data, folder.model, "-k", clusters, *FLAGS[metric])
        wanted = silhouette_score(x, folder.labels(data), metric=metric) if clusters > 1 else 0
        assert trial["clusters"] == clusters and trial["silhouette"] == pytest.approx(wanted, abs=1e-5)
        assert trial["objective"] == pytest.approx(report("eval", folder.model, data)["objective"])
        assert (alone == (folder.path / "best").read_bytes()) == (clusters == 6)


def test_a_sampled_silhouette_is_close(folder):
    x, _ = blobs([3000] * 3, 4, spread=0.7)
    found = report("train", "kmeans", data := folder.save(x), "-o", folder.model, "-k", "1,3", *EUCLIDEAN)
    assert found["trials"][1]["silhouette"] == pytest.approx(silhouette_score(x, folder.labels(data)), abs=0.02)


@pytest.mark.parametrize(
    "given, said",
    [
        ("4,096", "write a thousand as 1000"),
        ("3,", "--clusters"),
        ("3,0", "--clusters"),
        ("3,3", "twice"),
        ("3,400", "the 300 rows"),
    ],
)
def test_wrong_lists_of_k(folder, given, said):
    assert said in folder.run(folder.save(sample("dense")), "-k", given, status=2).err and not folder.model.exists()


@each_metric
def test_a_weight_counts_as_so_many_rows(folder, metric):
    x, weights = sample("dense"), np.random.default_rng(3).integers(4, size=300)
    header, data = ",".join([*"abcdefghijk", "w"]), folder.path / "data.csv"
    np.savetxt(data, np.c_[x, weights], "%.9g", ",", header=header, comments="")
    flags = ("--no-standardize", "--metric", "cosine", *FLAGS[metric])
    wanted = folder.train(folder.save(np.repeat(x, weights, axis=0)), *flags, start=x[:6])
    centroids = folder.centroids()
    weighted = folder.train(data, "--weight-column", "w", *flags, start=x[:6])
    assert np.allclose(weighted["objective"], wanted["objective"]) and np.allclose(folder.centroids(), centroids)
    assert sum(folder.sizes()) == (weights > 0).sum() and len(folder.labels(data)) == len(x)


@pytest.mark.parametrize(
    "flags", [(), ("--standardize", *EUCLIDEAN), ("--holdout", 0.2), ("--transpose",), ("--method", "tree")]
)
def test_halves_give_the_model_of_their_floats(folder, flags):
    x = embeddings(600).astype(np.float16)
    x[:3, :3] = [6e-8, -3e-5, 65504]
    for name, part in {"all": x, "first": x[:200], "second": x[200:], "floats": x[200:].astype(np.float32)}.items():
        np.save(folder.path / name, part)
    save_file({"x": x}, folder.path / "all.safetensors")
    wanted = train(folder.save(x), folder.model, "-k", 20, *flags)
    for names in (["all.npy"], ["all.safetensors"], ["first.npy", "second.npy"], ["first.npy", "floats.npy"]):
        first, *rest = (folder.path / name for name in names)
        assert train(first, folder.model, *rest, "-k", 20, *flags) == wanted


def test_an_infinite_half_is_refused(folder):
    x = np.ones((9, 40), np.float16)
    x[7, 33] = np.inf
    np.save(folder.path / "x.npy", x)
    assert "[7, 33]" in folder.run(folder.path / "x.npy", status=3).err


@pytest.mark.release_build
@pytest.mark.parametrize("kind, most", [(np.float32, 1.4), (np.float16, 1.9)])
def test_peak_memory(folder, kind, most):
    x = embeddings(60_000, 384).astype(kind)
    np.save(folder.path / "x.npy", x)
    words = ("train", "kmeans", folder.path / "x.npy", "-k", 600, "--max-iter", 2, "-j", 2, "-o", folder.model)
    assert peak_megabytes(*words) < most * x.nbytes / 1e6 + 5
