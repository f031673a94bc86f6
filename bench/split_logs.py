#!/usr/bin/env python3
"""Split public logs for bench/lists.py.

usage: split_logs.py NAME DATA FOLDER

Writes NAME.train and NAME.test for rowfit, and for the peers NAME.npz: the same pairs as numbers, with a validation
split of the training pairs. That is the last tenth where there are times, and otherwise a random fifth.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

LIKED = 3.5  # On FilmTrust.


def read(path: Path, separator: str = ",", header: int | None = 0) -> Any:
    table = pd.read_csv(path, sep=separator, header=header, engine="python" if len(separator) > 1 else "c")
    return table.set_axis(["user", "item", "value", "time"][: table.shape[1]], axis=1)


def by_time(log: Any) -> tuple[Any, Any]:
    log = log.sort_values("time", kind="stable")
    return log[: len(log) * 9 // 10], log[len(log) * 9 // 10 :]


def split(name: str, data: Path) -> tuple[Any, ...]:
    if name == "online-retail":
        log = pd.read_csv(data / "events/online-retail/log.csv.xz", dtype={"CustomerID": str}).dropna(
            subset="CustomerID"
        )
        log = log[["CustomerID", "StockCode", "Quantity", "InvoiceDate"]]
        train, test = by_time(log.set_axis(["user", "item", "quantity", "time"], axis=1))
        return train, test[test["quantity"] > 0]
    if name == "movietweetings-100k":
        return by_time(
            pd.concat(read(data / "ratings" / name / f"{part}.dat", "::", None) for part in ("train", "test"))
        )
    if name == "filmtrust":
        train, test = (read(data / "ratings" / name / f"{part}.txt", " ", None) for part in ("train", "test"))
        return train, test[test["value"] >= LIKED]
    if name == "lastfm-2k":
        return tuple(read(data / "ratings" / name / f"{part}.dat", "\t") for part in ("train", "test"))
    return tuple(read(data / "events" / name / f"{part}.csv.gz") for part in ("train", "test"))


def as_numbers(train: Any, test: Any) -> dict[str, Any]:
    """Rows of user, item and count. A rating, or a line of an invoice, counts 1."""
    train = train[train["quantity"] > 0] if "quantity" in train else train
    both = pd.concat([train, test])
    has_counts = "value" in both and both["value"].max() > 10
    rows = np.c_[
        pd.factorize(both["user"])[0], pd.factorize(both["item"])[0], both["value"] if has_counts else [1] * len(both)
    ]
    known, places = rows[: len(train)].astype(np.int32), np.arange(len(train))
    is_held = places >= len(train) * 9 // 10 if "time" in train else np.random.default_rng(0).random(len(train)) < 0.2
    return {
        "train": known,
        "test": rows[len(train) :].astype(np.int32),
        "fitted": known[~is_held],
        "held": known[is_held],
    }


def main(name: str, data: str, folder: str) -> None:
    train, test = split(name, Path(data))
    for part, rows in ("train", train), ("test", test):
        named = rows.rename(columns={"value": "plays" if name == "lastfm-2k" else "rating"})
        named.to_csv(f"{folder}/{name}.{part}", index=False)
    np.savez(f"{folder}/{name}.npz", **as_numbers(train, test))


if __name__ == "__main__":
    main(*sys.argv[1:])
