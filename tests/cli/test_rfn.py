"""Rectified factor networks, from the command line, on each device that is present."""

import sysconfig
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers import BUILD, SHARED, kill_after, need, report, run, table
from networks import require, save, train, why_no_gpu
from perceptrons import write
from rfn_formulas import CASES, GOLDEN_CASES, PLAIN, assert_close, encode, fit, flags_of, golden_options, make_rows
from safetensors.numpy import load_file

GOLDEN = SHARED / "data/rfn-golden"
RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=["cpu", "cuda", "simulator"])
def device(request, monkeypatch):
    return ("--device", require(request.param, monkeypatch))


def store(rows, path):
    np.save(path, rows) if path.suffix == ".npy" else scipy.sparse.save_npz(path, scipy.sparse.csr_matrix(rows))
    return path


def codes_of(model, data, *flags):
    run("transform", model, data, "-o", model.with_name("codes.npy"), *flags)
    return np.load(model.with_name("codes.npy"))


@pytest.mark.parametrize("case", GOLDEN_CASES)
def test_golden_cases(case, device, model):
    folder = need(GOLDEN / case)
    options = golden_options(folder)
    for epochs in (1, 10):
        tensors = train(GOLDEN / "X.npy", model, *flags_of(options), "--epochs", epochs, "--no-shuffle", *device)
        assert_close(tensors["weights"], np.load(folder / f"W{epochs}.npy"))
        assert_close(tensors["psi"], np.load(folder / f"Psi{epochs}.npy"))
    assert_close(tensors["scales"][:, None] * tensors["encoder"], np.load(folder / "encoder10.npy"))
    assert_close(codes_of(model, GOLDEN / "X.npy", *device), np.load(folder / "codes10.npy"))


@pytest.mark.parametrize("storage", ["npy", "npz"])
@pytest.mark.parametrize(("shape", "changes"), CASES)
def test_it_matches_the_formulas(shape, changes, storage, device, tmp_path, model):
    rows, options = make_rows(*shape[:2]), PLAIN | changes
    weights = np.load(save(tmp_path / "w.npy", np.random.default_rng(2).normal(0, 0.1, shape[:0:-1])))
    start = ("--init", tmp_path / "w.npy", "--init-psi", write(tmp_path / "psi", "0.5\n" * shape[1]), "--no-shuffle")
    data = store(rows, tmp_path / f"rows.{storage}")
    tensors = train(data, model, *flags_of(options), *start, *device)
    weights, psi = fit(rows.astype(float), weights.astype(float), np.full(shape[1], 0.5), options)
    assert_close(tensors["weights"], weights, 3e-4)
    assert_close(tensors["psi"], psi, 3e-4)
    assert_close(codes_of(model, data, *device), encode(rows - rows.mean(axis=0), weights, psi, options)[0], 1e-3)


@pytest.mark.parametrize(("shape", "filled", "storage"), [((3000, 400), 0.4, "npy"), ((60, 4400), 0.1, "npz")])
def test_measures_and_reconstruction(shape, filled, storage, device, tmp_path, model):
    rows = make_rows(*shape, filled)
    data = store(rows, tmp_path / f"rows.{storage}")
    history = report("train", "rfn", data, "-o", model, "-k", 6, "--epochs", 3, "--valid", data, *device)["history"]
    tensors, columns = load_file(model), np.flatnonzero(rows.any(axis=0))
    centred, weights = (rows - rows.mean(axis=0, dtype=float))[:, columns], tensors["weights"].astype(float)
    codes, sigma = encode(centred, weights, tensors["psi"], PLAIN)
    covariance = weights.T @ (codes.T @ codes / len(rows) + sigma) @ weights + np.diag(tensors["psi"])
    error = np.linalg.norm(centred - codes @ weights)
    wanted = {
        "sparseness": (codes == 0).mean(),
        "reconstruction_error": error,
        "covariance_error": np.linalg.norm(centred.T @ centred / len(rows) - covariance),
        "rmse": error / np.sqrt(rows.size),
        "rows": len(rows),
    }
    assert report("eval", model, data, *device) == pytest.approx(wanted, rel=1e-3)
    assert history[-1]["valid_rmse"] == pytest.approx(wanted["rmse"], rel=1e-3)
    assert np.linalg.norm(rows - codes_of(model, data, "--reconstruct", *device)) == pytest.approx(error, rel=1e-3)


def test_reconstruction_undoes_standardizing(tmp_path, model):
    rows = make_rows(50, 5, filled=1) * [1, 1000, 0.01, 1, 1]
    train(
        save(tmp_path / "rows.npy", rows), model, "--standardize", "-k", 5, "--activation", "linear", "--psi-min", 1e-4
    )
    errors = codes_of(model, tmp_path / "rows.npy", "--reconstruct") - rows
    assert (errors.std(axis=0) < 0.7 * rows.std(axis=0)).all() and (
        abs(errors.mean(axis=0)) < 0.01 * rows.std(axis=0)
    ).all()


@pytest.mark.parametrize(
    "flags",
    ["--dropout 0.3", *(f"--noise {noise} --noise-rate 0.2" for noise in ("dropout", "saltpepper", "gaussian"))],
)
@pytest.mark.parametrize("units", [5, 40])
def test_dense_and_sparse_agree_under_noise(flags, units, device, tmp_path, model):
    rows, usual = make_rows(120, 25), ("-k", units, "--epochs", 3, "--batch", 30, *device)
    dense, sparse = (store(rows, tmp_path / name) for name in ("rows.npy", "rows.npz"))
    noisy, clean = train(dense, model, *usual, *flags.split())["weights"], train(dense, model, *usual)["weights"]
    assert_close(train(sparse, model, *usual, *flags.split())["weights"], noisy, 2e-3)
    assert np.abs(noisy - clean).max() > 0.05 * np.abs(clean).max()


def test_faint_noise_changes_little(device, tmp_path, model):
    data, usual = store(make_rows(120, 25), tmp_path / "rows.npy"), ("-k", 5, "--epochs", 3, "--batch", 30, *device)
    faint = train(data, model, *usual, "--noise", "gaussian", "--noise-rate", 1e-12)["weights"]
    assert_close(faint, train(data, model, *usual)["weights"])


def test_empty_and_constant_columns_and_dead_units(tmp_path, model):
    rows = make_rows(80, 12)
    rows[:, 3], rows[:, 7] = 0, 2.5
    exported = []
    for name in ("rows.npz", "rows.npy"):
        train(store(rows, tmp_path / name), model, "-k", 4, "--epochs", 5)
        run("export", model, "-o", tmp_path / "weights.npy")
        exported.append(np.load(tmp_path / "weights.npy"))
    assert_close(*exported, 1e-3)
    assert not exported[1][:, [3, 7]].any()
    exported[1][2] = 0
    assert not train(tmp_path / "rows.npy", model, "--init", save(tmp_path / "w.npy", exported[1]))["weights"][2].any()
    assert not codes_of(model, tmp_path / "rows.npy")[:, 2].any()


@pytest.mark.parametrize("spread", [0, 3])
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_a_sparse_column_far_from_zero(spread, noise, device, tmp_path, model):
    rows = make_rows(90, 12)
    rows[:, 3] = 1.7e6 + np.arange(90) % max(spread, 1)
    flags = ("-k", 4, "--epochs", 8, "--batch", 30, "--noise", "dropout", "--noise-rate", noise, *device)
    dense, sparse = (train(store(rows, tmp_path / name), model, *flags)["weights"] for name in ("x.npy", "x.npz"))
    assert_close(sparse, dense, 1e-3)


def test_exports_are_starts_and_names_place_them(tmp_path, model):
    rows, paths = make_rows(60, 6), [tmp_path / "x.csv", tmp_path / "turned.csv"]
    np.savetxt(paths[0], rows, delimiter=",", header="a,b,c,d,e,f", comments="")
    np.savetxt(paths[1], rows[:, ::-1], delimiter=",", header="f,e,d,c,b,a", comments="")
    train(paths[0], model, "-k", 3)
    for part in ("weights", "psi"):
        for suffix in ("csv", "npy"):
            run("export", model, part, "-o", tmp_path / f"{part}.{suffix}")
    start = ("--epochs", 1, "--init", tmp_path / "weights.csv")
    straight, turned = (train(path, model, *start)["weights"] for path in paths)
    assert_close(turned[:, ::-1], straight)
    text, binary = (train(paths[0], model, *start, "--init-psi", tmp_path / name) for name in ("psi.csv", "psi.npy"))
    assert (text["psi"] == binary["psi"]).all()
    narrow = store(rows[:3, :4], tmp_path / "narrow.npz")
    assert "4 columns" in run("train", "rfn", paths[0], "-o", model, "--init", narrow, status=3).err


def test_gradient_steps_converge_or_are_refused(tmp_path, model):
    run("generate", "biclusters", "-o", data := tmp_path / "x.npy")
    train(data, model, "-k", 16, "--direction", "gradient")
    assert report("eval", model, data)["rmse"] < np.load(data).std(axis=0).mean()
    flags = ("-k", 16, "--direction", "gradient", "--learning-rate", 1, "--epochs", 4)
    assert "far above" in run("train", "rfn", data, "-o", model, *flags, status=1).err


def test_a_blas_with_openmp_gives_one_model_too(tmp_path, model):
    blas = need(Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "openblas-openmp/libopenblas.so.0"))
    data, seen = store(make_rows(2000, 400), tmp_path / "x.npy"), set()
    for threads in (1, 2, 4):
        flags = ("-k", 300, "--epochs", 1, "-j", threads, "-o", model)
        run("train", "rfn", data, *flags, env={"ROWFIT_BLAS": str(blas), "OMP_NUM_THREADS": "2"})
        seen.add(model.read_bytes())
    assert len(seen) == 1


def test_a_code_is_its_rows_own(tmp_path, model):
    rows = make_rows(70, 20)
    train(store(rows, tmp_path / "rows.npy"), model, "-k", 9)
    codes = codes_of(model, tmp_path / "rows.npy")
    assert codes.min() == 0
    assert_close(codes_of(model, store(rows[33:34], tmp_path / "one.npy")), codes[33:34], 1e-5)
    run("transform", model, tmp_path / "rows.npy", "-o", tmp_path / "codes.npz")
    sparse = scipy.sparse.load_npz(tmp_path / "codes.npz")
    assert sparse.nnz == np.count_nonzero(codes) and (sparse.toarray() == codes).all()


def members_of(lines):
    found = defaultdict(set)
    for number, kind, name, _ in lines:
        found[number].add((kind, name))
    return list(found.values())


@pytest.mark.parametrize("seed", range(3))
def test_planted_biclusters_are_found(seed, tmp_path, model):
    data, planting = tmp_path / "data.npy", ("--large", 3, "--small", 0, "--strength", 3, "--spread", 0.1)
    planted = members_of(table("generate", "biclusters", *planting, "--seed", seed, "-o", data, "--truth", "-"))
    train(data, model, "-k", 8)
    found = members_of(table("biclusters", model, data))
    assert len(planted) == 3 and all(max(len(own & one) / len(own | one) for one in found) > 0.85 for own in planted)
    assert not table("biclusters", model, data, "--row-threshold", 100)


def test_biclusters_and_units_have_names(tmp_path, model):
    data = write(
        tmp_path / "genes.tsv", "\tx\ty\tz\n" + "".join(f"g{i}\t{9 * (i < 2)}\t{5 * (i < 2)}\t1\n" for i in range(9))
    )
    train(data, model, "--init", write(tmp_path / "start", "1,1,0\n"))
    lines = table("biclusters", model, data)
    assert [line[1:3] for line in lines] == [["row", "g0"], ["row", "g1"], ["column", "x"], ["column", "y"]]
    assert len(table("biclusters", model, data, "--column-threshold", 0.9)) == 3
    assert report("inspect", model)["units"][0]["top"] == ["x", "y"]


def test_generated_matrices_are_what_the_truth_says(tmp_path):
    lines = table("generate", "biclusters", "--noise", 0.5, "--columns", 200, "-o", tmp_path / "x.npy", "--truth", "-")
    factors = {"row": np.zeros((20, 100)), "column": np.zeros((20, 200))}
    for number, kind, name, score in lines:
        factors[kind][int(number), int(name)] = score
    sizes = np.count_nonzero(factors["row"], axis=1)
    assert set(sizes[:10]) <= set(range(20, 31)) and set(sizes[10:]) <= set(range(3, 9))
    assert (np.load(tmp_path / "x.npy") - factors["row"].T @ factors["column"]).std() == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize(
    ("text", "flags", "status", "message"),
    [
        ("1,2\n", "", 3, "one row"),
        ("1,2\n1,2\n", "", 3, "all of the rows are the same"),
        ("1,2e20\n3,1\n", "", 3, "--standardize"),
        ("1,2\n3,1\n", "--batch 1", 2, "--normalize none"),
        ("1,2\n3,1\n", "--noise-rate 2", 2, "is a fraction"),
        ("1,2\n3,1\n", "--device tpu", 2, "cpu, cuda or cuda:N"),
        ("1,2\n3,1\n", "-k 65536 --batch 0 --direction gradient --max-memory 1G", 3, "needs"),
        ("1,2\n3,1\n4,4\n", "--learning-rate 2", 2, "must be below 2"),
        ("1,2\n3,1\n4,4\n", "--learning-rate 10 --l2 100 --direction gradient", 1, "lower --learning-rate"),
    ],
)
def test_refusals(text, flags, status, message, tmp_path, model):
    assert (
        message in run("train", "rfn", write(tmp_path / "data", text), "-o", model, *flags.split(), status=status).err
    )
    assert not model.exists()


def test_a_missing_gpu_or_blas_is_named(tmp_path, model):
    words = ("train", "rfn", write(tmp_path / "data", "1,2\n3,1\n"), "-o", model)
    assert "GPU" in run(*words, "--device", "cuda" if why_no_gpu() else "cuda:999", status=1).err
    assert "install OpenBLAS" in run(*words, env={"ROWFIT_BLAS": "libnone.so"}, status=1).err


@pytest.mark.parametrize(
    ("shape", "storage", "flags"),
    [
        ((2500, 300), "npy", "-k 40 --batch 1300 --dropout 0.2 --noise gaussian --noise-rate 0.1"),
        ((200, 300), "npy", "-k 420 --batch 100"),
        ((600, 1100), "npz", "-k 270 --batch 300 --noise dropout --noise-rate 0.1 --holdout 0.1"),
    ],
)
def test_threads_change_no_byte(shape, storage, flags, tmp_path, model):
    data, results = store(make_rows(*shape, filled=0.1), tmp_path / f"rows.{storage}"), set()
    for threads in (1, 2, 7):
        train(data, model, *flags.split(), "--epochs", 1, "-j", threads)
        results.add(model.read_bytes() + run("eval", model, data, "--json", "-j", threads).stdout)
    assert len(results) == 1


def test_kill_and_resume(tmp_path, model):
    data, checkpoint = store(make_rows(60, 15), tmp_path / "rows.npy"), tmp_path / "checkpoint"
    flags = ("-k", 4, "--epochs", 130, "--batch", 25, "--momentum", 0.3, "--dropout", 0.1)
    words = ("train", "rfn", data, "-o", model, *flags, "--checkpoint", checkpoint)
    kill_after(4, *words, "--checkpoint-every", 0)
    assert (
        "other data" in run(*words[:2], store(make_rows(60, 15, seed=2), tmp_path / "b.npy"), *words[3:], status=3).err
    )
    assert report(*words, "-j", 2)["resumed_from"] >= 3 and not checkpoint.exists()
    train(data, tmp_path / "straight", *flags)
    assert model.read_bytes() == (tmp_path / "straight").read_bytes()


def test_released_files(tmp_path, model):
    data, checkpoint = write(tmp_path / "data", "0,0\n0,0\n0,0\n4,8\n"), tmp_path / "checkpoint"
    rows = np.array(table("transform", RELEASED / "rfn-1.rowfit", data, "--reconstruct"), dtype=float)
    assert_close(rows, np.array([[0, 0], [0, 0], [0, 0], [4, 8]]), 0.02)
    checkpoint.write_bytes((RELEASED / "rfn-1.checkpoint").read_bytes())
    assert report("train", "rfn", data, "-o", model, "-k", 2, "--checkpoint", checkpoint)["resumed_from"] > 0
    assert_close(load_file(model)["weights"], load_file(RELEASED / "rfn-1.rowfit")["weights"], 1e-3)


def test_the_example_of_the_operations(device):
    assert run(device[1], program=[BUILD / "example_ridge"]).out == "2.0 -1.0 0.5\n"


def test_the_truth_never_replaces_the_matrix(tmp_path):
    matrix = tmp_path / "planted.csv"
    for _ in ("new", "existing"):
        done = run("generate", "biclusters", "-o", matrix, "--truth", f"{tmp_path}/./planted.csv", status=2)
        assert "a file of its own" in done.err and len(matrix.read_text().splitlines()) == 101


def test_many_units_on_few_columns_start_near_the_data(tmp_path, model):
    """Units that start from similar rows fire together, and their sum must not dwarf the rows."""
    draw = np.random.default_rng(5)
    rows = draw.normal(size=(2000, 2)) @ draw.normal(size=(2, 60)) + 0.3 * draw.normal(size=(2000, 60))
    done = report("train", "rfn", save(tmp_path / "rows.npy", rows), "-o", model, "-k", 1000, "--epochs", 2)
    assert done["history"][-1]["residual"] < 5 * rows.std()
