#!/usr/bin/env python3
"""Time k-means on a GPU beside the CPU and PyTorch, and print a table. It needs only NumPy.

It fails if the two devices give other bytes, or if PyTorch ends far from rowfit's objective.
"""

import math
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from comparison import Bench, later_step
from gpu import REPEATS, find_peer, parse_arguments
from measure import print_row

COLUMNS, TOPICS, PIECE_ROWS, ITERATIONS = 768, 1000, 10_000, 20
PEER_BLOCKS = (16_384, 65_536, 262_144)


def make_embeddings(count: int) -> Any:
    """Rows of unit length, half a topic and half noise, whose variance falls with the column as 1 / n."""
    rows, deviations = np.empty((count, COLUMNS), np.float32), np.arange(1, COLUMNS + 1, dtype=np.float32) ** -0.5
    topics = np.random.default_rng(0).standard_normal((TOPICS, COLUMNS), np.float32)

    def fill(first: int) -> None:
        rng, piece = np.random.default_rng([1, first]), rows[first : first + PIECE_ROWS]
        piece[:] = (rng.standard_normal(piece.shape, np.float32) + rng.choice(topics, len(piece))) * deviations
        piece /= np.linalg.norm(piece, axis=1, keepdims=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, count, PIECE_ROWS)))
    return rows


def main() -> None:
    args = parse_arguments(__doc__)
    rows = make_embeddings(100 * args.rows)
    start = rows[: math.ceil(len(rows) * 4096 / 1e6)]
    data, init = args.work / "embeddings.npy", args.work / "centroids.npy"
    np.save(data, rows)
    np.save(init, start)
    bench, peer, models = Bench(args.build / "rowfit", args.work, Path()), find_peer(args.device), set()

    def ours(device: str) -> Any:
        words = [data, "--init", init, "--metric", "euclidean", "--max-iter", ITERATIONS, "--tolerance", 0]
        report = bench.train("kmeans", *words, "--device", device, threads=len(os.sched_getaffinity(0)))[1]
        models.add(bench.model.read_bytes())
        return report

    reports, on_cpu = [ours(args.device) for _ in range(REPEATS)], ours("cpu")
    own, last = statistics.median(map(later_step, reports)), on_cpu["history"][-1]
    iterations = len(on_cpu["history"])
    peers = [peer.cluster(args.device, rows, start, iterations, block) for block in PEER_BLOCKS] if peer else []
    print_row(
        "An iteration", "ms", "Against the CPU", "Against PyTorch", "All iterations, against the CPU", "Its bytes"
    )
    print_row(*["---"] * 6)
    print_row(
        f"{len(rows):,} rows of {COLUMNS}, k = {len(start):,}",
        f"{1000 * own:.1f}",
        f"{later_step(on_cpu) / own:.1f}x",
        f"{min(map(later_step, peers)) / own:.2f}x" if peers else "",
        f"{on_cpu['train_seconds'] / statistics.median(report['train_seconds'] for report in reports):.1f}x",
        "yes" if len(models) == 1 else "**no**",
    )
    objectives = [last["objective"], *(report["objective"] for report in peers)]
    if len(models) > 1:
        sys.exit("k-means gave other bytes than on the CPU")
    if not all(math.isclose(objective, objectives[0], rel_tol=0.01) for objective in objectives):
        sys.exit(f"rowfit and PyTorch ended at the objectives {objectives}")


if __name__ == "__main__":
    main()
