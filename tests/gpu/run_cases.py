"""Train cases on a device, with only NumPy at hand, and compare each with its known result.

usage: run_cases.py formulas|kmeans|GOLDEN_FOLDER ROWFIT DEVICE [WRAPPER...]

The wrapper, such as compute-sanitizer, runs each training. The tests in tests/cli run these cases too.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kmeans_cases
import numpy as np
from rfn_formulas import CASES, GOLDEN_CASES, PLAIN, assert_close, fit, flags_of, golden_options, make_rows

source, rowfit, device, *wrapper = sys.argv[1:]


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr}"


def expect(work, data, options, tolerance, **wanted):
    model, out = work / "model", work / "tensor.npy"
    run(
        *wrapper,
        rowfit,
        "train",
        "rfn",
        data,
        "-o",
        model,
        "-q",
        "-j2",
        "--no-shuffle",
        "--device",
        device,
        *flags_of(options),
    )
    for name, tensor in wanted.items():
        run(rowfit, "export", model, name, "-o", out)
        assert_close(np.load(out).reshape(tensor.shape), tensor, tolerance)


def golden(work, case):
    folder = Path(source, case)
    weights, psi = np.load(folder / "W10.npy"), np.load(folder / "Psi10.npy")
    expect(work, Path(source, "X.npy"), golden_options(folder) | {"epochs": 10}, 1e-4, weights=weights, psi=psi)


def formulas(work, case):
    ((count, columns, units), changes), data = case[0], work / f"rows.{case[1]}"
    rows, start = make_rows(count, columns), np.random.default_rng(2).normal(0, 0.1, (units, columns)).astype("f4")
    if data.suffix == ".npy":
        np.save(data, rows)
    else:
        data.write_text("".join(f"0{''.join(f' {i + 1}:{row[i]:.9g}' for i in row.nonzero()[0])}\n" for row in rows))
    np.save(work / "start.npy", start)
    np.save(work / "psi.npy", np.full(columns, 0.5, "f4"))
    files = {"init": work / "start.npy", "init_psi": work / "psi.npy"}
    weights, psi = fit(rows.astype(float), start.astype(float), np.full(columns, 0.5), PLAIN | changes)
    expect(work, data, PLAIN | changes | files, 3e-4, weights=weights, psi=psi)


def kmeans(work, case):
    words, models = kmeans_cases.prepare(case, work), (work / "on_cpu", work / "model")
    run(rowfit, "train", "kmeans", *words, "-j1", "-o", models[0])
    run(*wrapper, rowfit, "train", "kmeans", *words, "-j2", "-o", models[1], "--device", device)
    assert models[0].read_bytes() == models[1].read_bytes(), "the model differs from the CPU's"


def fault_of(case):
    with tempfile.TemporaryDirectory() as work:
        try:
            check(Path(work), case)
        except AssertionError as error:
            return f"{case}: {error}"
    return None


check, cases = {
    "formulas": (formulas, [(case, storage) for case in CASES for storage in ("npy", "svm")]),
    "kmeans": (kmeans, kmeans_cases.CASES),
}.get(source, (golden, GOLDEN_CASES))
with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 6)) as pool:
    sys.exit("\n".join(filter(None, pool.map(fault_of, cases))) or None)
