"""Any number of processes trains the model of a plain run, with its metrics and its messages."""

import random

import numpy as np
import pytest
from helpers import BUILD, need, run, write_rows
from jobs import assert_as_plain
from test_kmeans_same_bytes import make

MF = ("-k", 8, "--epochs", 2)
KMEANS = ("-k", 7, "--max-iter", 4)


@pytest.fixture(scope="module")
def ratings(tmp_path_factory):
    """Four pieces of 65,536 ratings, grouped by user."""
    path = tmp_path_factory.mktemp("data") / "ratings.tsv"
    run("generate", "ratings", "--users", 3000, "--items", 600, "-n", 210_000, "-o", path)
    return path


def said_once(plain, words):
    return sum(words in line for line in plain["said"]) == 1


def test_mf_with_any_number_of_processes(mpi, ratings, model):
    assert len(assert_as_plain(mpi, [1, 2, 3, 5], model, "mf", ratings, *MF)["steps"]) == 2


def test_kmeans_with_any_number_of_processes(mpi, tmp_path, model):
    assert len(assert_as_plain(mpi, [1, 2, 3, 5], model, "kmeans", make("text", tmp_path, 900), *KMEANS)["steps"]) == 4


def test_the_library_calls(mpi):
    env = {
        "ROWFIT_MPI": str(BUILD / f"librowfit-{mpi.name}.so"),
        "ROWFIT_TEST_PROCESSES": "3",
        "CMOCKA_TEST_ABORT": "1",  # A process that went on after a failed check would be out of step.
    }
    done = mpi.plain(3, program=need(BUILD / "tests/test_cluster"), env=env)
    assert done.err.count("PASSED") == 3 and "SKIPPED" not in done.out + done.err


@pytest.mark.parametrize("flags", ["--holdout 0.1 --seed 3", "--rule plain"])
def test_mf_options(mpich, ratings, model, flags):
    assert_as_plain(mpich, [3], model, "mf", ratings, *MF, *flags.split(), threads=2)


def test_mf_with_ungrouped_ratings_and_validation(mpich, ratings, tmp_path, model):
    lines = ratings.read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    (tmp_path / "train.tsv").write_text("".join(lines[:140_000]))
    (tmp_path / "valid.tsv").write_text("".join(["stranger\t1\t3\n", *lines[140_000:], "1\tnovelty\t2\n"]))
    plain = assert_as_plain(mpich, [3], model, "mf", tmp_path / "train.tsv", *MF, "--valid", tmp_path / "valid.tsv")
    assert "valid_rmse" in plain["steps"][0]


def test_mf_with_more_than_a_batch_of_rows_in_each_process(mpich, tmp_path, model):
    """Rows go to their users' processes 2^20 at a time. A pair's last rating counts, so their order shows."""
    rng = np.random.default_rng(1)
    text = np.tile(np.frombuffer(b"uuu,ii,r\n", np.uint8), (2**21 + 50_000, 1))
    text[:, [0, 1, 2, 4, 5, 7]] = rng.integers(ord("0"), ord("9") + 1, (len(text), 6), np.uint8)
    text.tofile(tmp_path / "many.csv")
    assert_as_plain(mpich, [2], model, "mf", tmp_path / "many.csv", "-k", 2, "--epochs", 1)


def test_mf_warnings_count_all_shares(mpich, small_rows, tmp_path, model):
    rows = [*small_rows, *((user, item, 1.5) for user, item, _ in small_rows[::100])]
    for at in range(50, len(rows), 200):
        rows.insert(at, ("u1", "unrated", ""))
    plain = assert_as_plain(mpich, [3], model, "mf", write_rows(tmp_path / "repeats.tsv", rows), *MF)
    assert said_once(plain, "skipped 6 rows with no rating") and said_once(plain, " 12 ")


@pytest.mark.parametrize("users", ["ab", "a" * 40], ids=["two users", "one user"])
def test_mf_with_more_processes_than_users(mpich, tmp_path, model, users):
    data = write_rows(tmp_path / "few.tsv", [(user, f"i{at}", 1 + at % 5) for at, user in enumerate(users)])
    assert_as_plain(mpich, [3], model, "mf", data, *MF)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("dense", "--weight length --holdout 0.2"),
        ("dense", "--metric euclidean --standardize --restarts 3"),
        ("sparse", "--init random --restarts 2 --weight length"),
        ("sparse", "--metric euclidean --holdout 0.2 --seed 5"),
        ("text", "--ngrams 2 --holdout 0.2"),
        ("text", "--metric euclidean --init random --min-count 3 --max-share 0.2"),
    ],
)
def test_kmeans_options(mpich, tmp_path, model, kind, flags):
    assert_as_plain(mpich, [3], model, "kmeans", make(kind, tmp_path, 700), *KMEANS, *flags.split())


@pytest.mark.parametrize("kind", ["dense", "sparse", "text"])
def test_kmeans_with_threads_and_validation(mpich, tmp_path, model, kind):
    data, valid = make(kind, tmp_path, 16_000), make(kind, tmp_path, 300, seed=2)
    plain = assert_as_plain(mpich, [2], model, "kmeans", data, "-k", 40, "--max-iter", 2, "--valid", valid, threads=3)
    assert "valid_objective" in plain["steps"][0]


def test_kmeans_with_labels_and_names(mpich, tmp_path, model):
    """The labels go by the rows' names, in another order."""
    rng = np.random.default_rng(1)
    groups = rng.integers(0, 4, 200)
    rows = np.eye(4)[groups] + rng.normal(0, 0.4, (200, 4))
    data, labels, names = tmp_path / "rows.csv", tmp_path / "labels.csv", tmp_path / "names.txt"
    data.write_text("".join(f"r{at},{','.join(map(str, row))}\n" for at, row in enumerate(rows)))
    labels.write_text("".join(f"r{at},g{groups[at]}\n" for at in rng.permutation(200)))
    names.write_text("north\neast\nsouth\nwest\n")
    plain = assert_as_plain(mpich, [3], model, "kmeans", data, "-k", 4, "--labels", labels, "--names", names)
    assert 0.3 < plain["nmi"] < 1 and b"northeastsouthwest" in plain["model"]


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_kmeans_refills_the_empty_clusters_of_a_given_start(mpich, tmp_path, model, metric):
    """Each row is in every share, so the rows that fit worst are tied across processes."""
    rows = np.random.default_rng(1).normal(0, 1, (50, 6))
    np.save(tmp_path / "rows.npy", np.tile(rows, (3, 1)))
    np.save(tmp_path / "start.npy", rows[[0, 0, 1, 2, 1, 0]])
    assert_as_plain(
        mpich, [3], model, "kmeans", tmp_path / "rows.npy", "--init", tmp_path / "start.npy", "--metric", metric
    )


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_kmeans_far_from_zero(mpich, tmp_path, model, metric):
    """Each share has a scale of its own."""
    spread = np.repeat([0.1, 10, 1000], 100)[:, None]
    np.save(tmp_path / "far.npy", [1e6, -3e5, 0, 40] + spread * np.random.default_rng(1).normal(0, 1, (300, 4)))
    assert_as_plain(mpich, [3], model, "kmeans", tmp_path / "far.npy", *KMEANS, "--metric", metric)


def test_kmeans_with_a_hashed_feature(mpich, tmp_path, model):
    lines = [f"0 {1 + at % 7}:1 {10 + at * 7919}:2\n" for at in range(60)]
    lines[30] = "0 3:1 2000000000:5\n"
    (tmp_path / "hashed.svm").write_text("".join(lines))
    plain = assert_as_plain(mpich, [3], model, "kmeans", tmp_path / "hashed.svm", *KMEANS)
    assert said_once(plain, "columns: 2000000000") and len(plain["model"]) < 100_000


@pytest.mark.parametrize(
    ("name", "text"),
    [("rows.csv", "1,2\n5,1\n"), ("rows.svm", "0 1:2\n1 4:1\n"), ("rows.txt", "red fox\nblue jay\n")],
    ids=["dense", "sparse", "text"],
)
def test_kmeans_with_more_processes_than_rows(mpich, tmp_path, model, name, text):
    (tmp_path / name).write_text(text)
    assert_as_plain(mpich, [4], model, "kmeans", tmp_path / name, "-k", 2)


def test_kmeans_warnings_count_all_shares(mpich, tmp_path, model):
    rows = np.random.default_rng(1).normal(0, 1, (90, 5))
    rows[::10] = 0
    np.save(tmp_path / "rows.npy", rows)
    assert said_once(assert_as_plain(mpich, [3], model, "kmeans", tmp_path / "rows.npy", *KMEANS), "left out 9 rows")
