#!/usr/bin/env python3
"""Time an RFN's updates on a GPU beside the CPU, sgemm and PyTorch, and print a table. It needs only NumPy.

It fails if two equal runs give other bytes, or if PyTorch ends at another error than rowfit.
"""

import argparse
import gzip
import math
import os
import statistics
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from comparison import Bench, later_step
from measure import print_row, run
from rfn import PIXELS, Updates

OPTIONS = {"learning_rate": 0.1, "psi_rate": 0.1, "psi_min": 0.01}
SPARSE_COLUMNS, SPARSE_CELLS = 10_000, 50  # In each row.
FULL_EPOCHS, BATCH_EPOCHS, CPU_EPOCHS = 20, 3, 3  # The first is not timed.
REPEATS = 2


def save_images(source: Path, count: int, path: Path) -> None:
    """Where more are wanted than Fashion-MNIST's test set has, each further copy is moved by a pixel."""
    images = np.frombuffer(gzip.decompress(source.read_bytes()), np.uint8, offset=16).reshape(-1, PIXELS)
    copies = [np.roll(images, shift, axis=1) for shift in range(math.ceil(count / len(images)))]
    np.save(path, np.concatenate(copies)[:count] / np.float32(255))


def save_sparse(count: int, path: Path) -> None:
    """As SciPy saves compressed rows."""
    rng = np.random.default_rng(0)
    columns = np.sort([rng.choice(SPARSE_COLUMNS, SPARSE_CELLS, replace=False) for _ in range(count)]).ravel()
    starts, values = np.arange(count + 1) * SPARSE_CELLS, rng.random(len(columns), np.float32)
    np.savez(path, format=b"csr", shape=(count, SPARSE_COLUMNS), indptr=starts, indices=columns, data=values)


def find_peer(device: str) -> Any:
    if not find_spec("torch"):
        return None
    import gpu_peers
    import torch

    return gpu_peers if device == "cpu" or torch.cuda.is_available() else None


@dataclass
class Timer:
    bench: Bench
    device: str
    sgemm_gigaflops: float
    peer: Any

    def ours(self, words: list[object], device: str) -> Any:
        threads = len(os.sched_getaffinity(0))
        return self.bench.train("rfn", *words, "--device", device, threads=threads)[1]

    def time(self, work: Updates, rows: int, data: Path) -> list[str]:
        """Prints a row of the table, and returns what was wrong."""
        epochs, words = BATCH_EPOCHS if work.batch else FULL_EPOCHS, list[object]([data, "--units", work.units])
        epochs = CPU_EPOCHS if self.device == "cpu" else epochs
        words += ["--batch", work.batch]
        words += [word for name, value in OPTIONS.items() for word in (f"--{name.replace('_', '-')}", value)]
        start = np.random.default_rng(0).normal(0, 0.01, (work.units, PIXELS)).astype(np.float32)
        psi = np.full(PIXELS, 0.1, np.float32)
        for name, array in () if work.is_sparse else (("init", start), ("init-psi", psi)):
            np.save(self.bench.work / f"{name}.npy", array)
            words += [f"--{name}", self.bench.work / f"{name}.npy"]

        ours, peers, models = [], [], set()
        for _ in range(REPEATS):
            ours.append(self.ours([*words, "--epochs", epochs], self.device))
            models.add(self.bench.model.read_bytes())
            if self.peer and not work.is_sparse:
                peers.append(self.peer.train(self.device, np.load(data), (start, psi), work.batch, epochs, OPTIONS))
        own = statistics.median(map(later_step, ours))
        cpu = later_step(self.ours([*words, "--epochs", CPU_EPOCHS], "cpu"))
        is_bound_by_products = not work.is_sparse and not work.batch and rows >= work.units
        print_row(
            f"{work} of {rows:,}",
            f"{1000 * own / math.ceil(rows / (work.batch or rows)):.2f}",
            f"{cpu / own:.1f}x",
            f"{work.flops(rows) / own / 1e9 / self.sgemm_gigaflops:.0%}" if is_bound_by_products else "",
            f"{statistics.median(map(later_step, peers)) / own:.2f}x" if peers else "",
            "yes" if len(models) == 1 else "**no**",
        )
        faults = [f"{work}: equal runs gave other bytes"] if len(models) > 1 else []
        residuals = [report["history"][-1]["residual"] for report in (ours[0], *peers)]
        if not all(math.isclose(residual, residuals[0], rel_tol=0.03) for residual in residuals):
            faults.append(f"{work}: rowfit and PyTorch ended at the residuals {residuals}")
        return faults


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--rows", type=int, required=True)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments(__doc__)
    rows, many, sparse_rows = args.rows, 10 * args.rows, args.rows // 2
    few_images, many_images, sparse = (args.work / name for name in ("few.npy", "many.npy", "sparse.npz"))
    save_images(args.images, rows, few_images)
    save_images(args.images, many, many_images)
    save_sparse(sparse_rows, sparse)

    rate, name = run(args.build / "bench_products", args.device).lines[0][1].strip().split(" ", 1)
    print(f"Device: {name}, whose sgemm reaches {rate} GFLOP/s. The CPU has {len(os.sched_getaffinity(0))} threads.")
    peer = find_peer(args.device)
    print("" if peer else "There is no PyTorch that can use this device, so its column is empty.\n")
    print_row("An update", "ms", "Against the CPU", "Of sgemm's rate", "Against PyTorch", "Same bytes twice")
    print_row(*["---"] * 6)
    timer = Timer(Bench(args.build / "rowfit", args.work, Path()), args.device, float(rate), peer)
    table = [(Updates(False, units, batch, 0), rows, few_images) for units in (128, 1024) for batch in (100, 0)]
    table += [(Updates(False, 1024, 0, 0), many, many_images), (Updates(True, 1024, 0, 0), sparse_rows, sparse)]
    sys.exit("\n".join([fault for row in table for fault in timer.time(*row)]) or None)


if __name__ == "__main__":
    main()
