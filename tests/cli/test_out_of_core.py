"""k-means and RFN on rows that pass --max-memory: the bytes of a run in memory, within the limit."""

import gzip
import os
import resource
import subprocess
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from helpers import ROWFIT, kill_after, measured, report, run, start, train_kind
from jobs import outcome
from safetensors.numpy import save_file

ROWS, COLUMNS, LIMIT = 12_000, 96, "6M"
KMEANS, RFN = ("kmeans", "-k", 12, "--max-iter", 6), ("rfn", "-k", 6, "--epochs", 2)
FROM_DISK = "the rows would take too much of --max-memory, so they are read from disk"
MODELS = pytest.mark.parametrize("kind", [KMEANS, RFN], ids=["kmeans", "rfn"])


def lines(rows, spell):
    return "".join(spell(number, row) + "\n" for number, row in enumerate(rows))


def as_libsvm(number, row):
    return f"{number % 3} " + " ".join(f"{column + 1}:{row[column]}" for column in np.flatnonzero(row))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """In memory, each but the smallest takes over half of the limit."""
    folder, draw = tmp_path_factory.mktemp("rows"), np.random.default_rng(1)
    counts = draw.poisson(draw.gamma(2, 3, (9, COLUMNS))[draw.integers(0, 9, ROWS)]).astype(np.float32)
    for name, kind in {"f4": "<f4", "f8": ">f8", "u1": "u1"}.items():
        np.save(folder / f"{name}.npy", counts.astype(kind))
    np.save(folder / "f2.npy", np.tile(counts, (2, 1)).astype("f2"))
    np.save(folder / "small.npy", counts[:500])
    np.savez_compressed(folder / "dense.npz", counts)
    save_file({"rows": counts}, folder / "rows.safetensors")
    vectors = np.hstack([np.full((ROWS, 1), COLUMNS, np.int32).view(np.float32), counts]).tobytes()
    (folder / "rows.fvecs").write_bytes(vectors)
    (folder / "rows.fvecs.gz").write_bytes(gzip.compress(vectors, 1))
    (folder / "f4.npy.gz").write_bytes(gzip.compress((folder / "f4.npy").read_bytes(), 1))
    for name in ("parts", "tables"):
        (folder / name).mkdir()
    for number, part in enumerate(np.array_split(counts, 500)):  # More than stay open.
        np.save(folder / "parts" / f"{number:03}.npy", part)

    whole = counts.astype(int)
    header = ",".join(f"c{column}" for column in range(COLUMNS))
    table = lines(whole, lambda _, row: ",".join(map(str, row)))
    (folder / "rows.csv").write_text(f"{header}\n{table}")
    (folder / "totals.csv").write_text(f"{header}\n{table}{','.join(map(str, whole.sum(axis=0)))}\n")
    for number, part in enumerate(np.array_split(table.splitlines(True), [9000, 9100])):
        (folder / "tables" / f"{number}.csv").write_text(header + "\n" + "".join(part))

    thin = np.zeros((ROWS, 400), int)
    thin[:, 1:385:4] = whole * (draw.random(whole.shape) < 0.5)
    (folder / "thin.svm").write_text(lines(thin, as_libsvm))
    (folder / "full.svm").write_text(lines(whole, as_libsvm))
    scipy.sparse.save_npz(folder / "thin.npz", scipy.sparse.csr_matrix(thin))

    words = np.array([f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "klmnp"])
    texts = [" ".join(words[(number % 5 * 25 + row * 2) % len(words)]) for number, row in enumerate(whole[:, :70])]
    (folder / "texts.txt").write_text("\n".join(texts) + "\n")

    def mixed(number, row):
        cells = ["" if (number + column) % 97 == 0 else str(value) for column, value in enumerate(row[:40])]
        return ",".join([*cells, str(1_700_000_000 + 7 * number % 1000), f"plan {number % 4}", texts[number][:60]])

    names = ",".join(f"c{column}" for column in range(40))
    (folder / "mixed.csv").write_text(f"{names},since,plan,body\n{lines(whole, mixed)}")
    (folder / "described.csv").write_text(
        f"{header},text\n" + "".join(f"{row},{text[:99]}\n" for row, text in zip(table.split(), texts, strict=True))
    )
    return folder


def needs_disk(model, *words, **options):
    done = run("train", *words, "-o", model, "--temp-dir", model.parent / "nowhere", status=None, **options)
    return done.returncode == 1 and "give another --temp-dir" in done.err


def assert_as_in_memory(model, *words, limit=LIMIT, copies=True, start=run):
    """`copies` says whether the rows go to a temporary file."""
    _, wanted = outcome(run, model, *words, "-j", 1)
    _, found = outcome(start, model, *words, "-j", 3, "--max-memory", limit, "--temp-dir", model.parent)
    same = found["model"] == wanted["model"]
    assert same and [line for line in found["said"] if line != FROM_DISK] == wanted["said"]
    assert start is not run or copies or FROM_DISK in found["said"]
    assert [sorted(step.items()) for step in found["steps"]] == [
        [(name, pytest.approx(value, 1e-6)) for name, value in sorted(step.items())] for step in wanted["steps"]
    ]
    assert [path.name for path in model.parent.iterdir()] == [model.name]
    assert start is not run or needs_disk(model, *words, "--max-memory", limit) == copies


@MODELS
@pytest.mark.parametrize("name", ["f4.npy", "f8.npy", "u1.npy", "f2.npy", "rows.safetensors", "rows.fvecs"])
def test_binary_files_are_read_where_they_lie(files, model, kind, name):
    assert_as_in_memory(model, *kind, files / name, limit="4400K" if kind is KMEANS else "7M", copies=False)


@MODELS
@pytest.mark.parametrize(
    "name",
    [
        "f4.npy.gz",
        "rows.fvecs.gz",
        "dense.npz",
        "parts",
        "rows.csv",
        "totals.csv",
        "tables",
        "thin.svm",
        "full.svm",
        "thin.npz",
        "texts.txt",
    ],
)
def test_other_files_are_copied_once(files, model, kind, name):
    assert_as_in_memory(model, *kind, files / name)


@pytest.mark.slow
@MODELS
@pytest.mark.parametrize(
    ("name", "flags", "copies"),
    [
        ("f4.npy", "--standardize", False),
        ("f4.npy", "--valid {}/f8.npy", False),
        ("f4.npy", "--holdout 0.2 --log1p --standardize", True),
        ("thin.svm", "--normalize-total median --standardize --holdout 0.1", True),
        ("thin.svm", "--valid {}/full.svm", True),
        ("texts.txt", "--ngrams 2 --max-share 1 --min-count 2000 --holdout 0.1", True),
        ("mixed.csv", "--holdout 0.1", True),
        ("mixed.csv", "--drop-columns body", True),
    ],
)
def test_features_and_validation(files, model, kind, name, flags, copies):
    assert_as_in_memory(model, *kind, files / name, *flags.format(files).split(), limit="8M", copies=copies)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("rows.csv", "-k 40 --method tree"),
        ("thin.svm", "-k 40 --method tree"),
        ("rows.csv", "-k 3,5 --metric euclidean --restarts 2"),
        ("rows.csv", "-k 9 --weight-column c0"),
        ("thin.svm", "-k 129"),
        ("thin.svm", "-k 9 --metric euclidean --standardize --init random"),
        ("described.csv", "-k 5"),
    ],
)
def test_every_way_to_cluster(files, model, name, flags):
    assert_as_in_memory(model, "kmeans", files / name, "--max-iter", 4, *flags.split(), limit="8800K")


def test_a_pipe(files, model):
    wanted, table = train_kind("kmeans", files / "rows.csv", model), (files / "rows.csv").read_bytes()
    assert train_kind("kmeans", "-", model, "--max-memory", LIMIT, stdin=table) == wanted
    assert needs_disk(model, "kmeans", "-", "--max-memory", LIMIT, stdin=table)


@pytest.mark.release_build
def test_parquet(files, model, duckdb_library):
    path = files / "rows.parquet"
    rows = np.tile(np.load(files / "f4.npy"), (8, 1))
    pytest.importorskip("pandas").DataFrame(rows).add_prefix("c").to_parquet(path, row_group_size=4000)
    assert_as_in_memory(model, *KMEANS, path, limit="64M")


@pytest.mark.slow
@pytest.mark.release_build
@MODELS
@pytest.mark.parametrize("name", ["f4.npy", "thin.svm", "thin.npz", "texts.txt", "mixed.csv"])
def test_each_process_streams_its_own_rows(files, model, mpich, kind, name):
    words = (*kind, files / name, "--holdout", 0.1)
    assert_as_in_memory(model, *words, limit="4400K" if name == "f4.npy" else "7M", start=partial(mpich.plain, 2))
    refusal = mpich.plain(2, "train", *words, "-o", model, "--max-memory", "7M", "--temp-dir", "nowhere", status=1)
    assert "give another --temp-dir" in refusal.err


@pytest.mark.release_build
@pytest.mark.parametrize("name", ["f4.npy", "thin.svm", "texts.txt"])
def test_a_checkpoint_from_disk_resumes_in_memory(files, model, name):
    flags = ("-k", 3, "--restarts", 60, "--max-iter", 2)
    words = ("train", "kmeans", files / name, *flags, "-o", model, "--checkpoint", model.with_suffix(".state"))
    wanted = train_kind("kmeans", files / name, model, *flags)
    kill_after(3, *words, "--checkpoint-every", 0, "--max-memory", LIMIT)
    assert report(*words)["resumed_from"] > 0 and model.read_bytes() == wanted


@pytest.mark.release_build
@MODELS
def test_ten_times_the_limit(tmp_path, model, kind):
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.float32, (80_000, 800))
    rows[:] = np.random.default_rng(2).random((500, 800), np.float32)[np.arange(len(rows)) % 499]
    wanted = train_kind(kind[0], rows.filename, model, *kind[1:])
    _, idle, _ = measured("train", *kind, "-", "-o", model)
    status, peak, said = measured("train", *kind, rows.filename, "-o", model, "--max-memory", "24M", "-j", 2)
    assert status == 0 and peak < 24 + idle + (6 if kind is RFN else 0), said
    assert model.read_bytes() == wanted


def test_a_full_disk_is_a_clear_error(files, model):
    model.write_text("earlier")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
    words = ("train", *KMEANS, files / "rows.csv", "-o", model, "--max-memory", LIMIT)
    done = run(*words, status=1, env={"TMPDIR": str(model.parent)}, preexec_fn=limit)
    assert f"{model.parent}: cannot write rows to a temporary file: File too" in done.err
    assert model.read_text() == "earlier" and os.listdir(model.parent) == [model.name]


def test_a_kill_leaves_no_temporary_file(files, model):
    words = ("train", "rfn", files / "rows.csv", "--epochs", 10**6, "--max-memory", "8M", "-k", 4)
    with start(*words, "-o", model, "--temp-dir", model.parent) as process:
        next(line for line in process.stderr if line.startswith("epoch"))
        opened = [os.readlink(entry.path) for entry in os.scandir(f"/proc/{process.pid}/fd")]
        process.kill()
    assert any(path.startswith(str(model.parent)) for path in opened) and not os.listdir(model.parent)


@pytest.mark.parametrize("kind", [("kmeans", "--restarts", 10**4), ("rfn", "-k", 4, "--epochs", 10**6)])
@pytest.mark.parametrize("change", ["cut", "overwritten"])
def test_a_file_that_changes_stops_the_training(files, tmp_path, model, kind, change):
    path = tmp_path / "rows.npy"
    path.write_bytes((files / "f4.npy").read_bytes())
    os.utime(path, (1, 1))
    command = [str(word) for word in (ROWFIT, "train", *kind, path, "-o", model, "--max-memory", LIMIT)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, path.open("r+b") as file:
        next(line for line in process.stderr if line.startswith(("epoch", "iteration")))
        file.truncate(1000) if change == "cut" else os.pwrite(file.fileno(), b"\xff" * (4 << 20), 1000)
        said = process.stderr.read()
    assert process.returncode == 3 and "rows.npy: the file changed while its rows were being read" in said
    assert not model.exists()


@pytest.mark.parametrize("name", ["rows.npy", "rows.npy.gz"])
def test_a_bad_value_is_named_as_in_memory(files, tmp_path, model, name):
    rows = np.load(files / "f4.npy")
    rows[11_000, 5] = np.nan
    np.save(tmp_path / "rows.npy", rows)
    (tmp_path / "rows.npy.gz").write_bytes(gzip.compress((tmp_path / "rows.npy").read_bytes(), 1))
    done = run("train", *KMEANS, tmp_path / name, "-o", model, "--max-memory", LIMIT, status=3)
    assert f"{name}: the value at [11000, 5] is NaN" in done.err


@pytest.mark.slow
@pytest.mark.release_build
@pytest.mark.parametrize("kind", [("kmeans", "-k", 1200, "--max-iter", 2), ("rfn", "-k", 420, "--epochs", 1)])
def test_a_larger_limit_never_refuses_what_a_smaller_one_trains(files, model, kind):
    """The rows take 4.4 MiB, so they are read into memory from 9M on."""
    wanted = train_kind(kind[0], files / "f4.npy", model, *kind[1:])
    outcomes = []
    for limit in range(8, 26):
        model.unlink(missing_ok=True)
        done = run("train", *kind, files / "f4.npy", "-o", model, "--max-memory", f"{limit}M", "-j", 2, status=None)
        assert model.read_bytes() == wanted if done.returncode == 0 else " 1/" not in done.err
        outcomes.append((done.returncode == 0, "training needs the memory of the rows" in done.err))
    assert (True, True) in outcomes and [trained for trained, _ in outcomes] == sorted(
        trained for trained, _ in outcomes
    )


def test_rows_that_cannot_go_to_disk_get_advice(files, tmp_path, model):
    np.save(tmp_path / "rows.npy", np.asfortranarray(np.load(files / "f4.npy")))
    done = run("train", *KMEANS, tmp_path / "rows.npy", "-o", model, "--max-memory", LIMIT, status=3)
    assert "np.ascontiguousarray()" in done.err
