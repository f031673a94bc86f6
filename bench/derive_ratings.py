#!/usr/bin/env python3
"""Write other forms of the ratings that make_ratings.py wrote.

usage: derive_ratings.py PREFIX

PREFIX.fit and PREFIX.holdout split PREFIX.train 95 to 5, for choosing flags.
PREFIX.shuffled has its lines in random order; PREFIX.shuffled.csv has the same
with a header and text ids, and PREFIX.test.csv is the test set with those ids.
"""

import random
import sys
from collections.abc import Iterable
from pathlib import Path


def write_csv(path: str, lines: Iterable[str]) -> None:
    with open(path, "w") as out:
        out.write("user,item,rating\n")
        for line in lines:
            user, item, rating = line.split()
            out.write(f"user-{int(user) * 2654435761 % 2**32:08x},item-{item},{rating}\n")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    prefix = sys.argv[1]
    rng = random.Random(1)
    lines = Path(prefix + ".train").read_text().splitlines(keepends=True)
    with open(prefix + ".fit", "w") as fit, open(prefix + ".holdout", "w") as holdout:
        for line in lines:
            (holdout if rng.random() < 0.05 else fit).write(line)
    rng.shuffle(lines)
    Path(prefix + ".shuffled").write_text("".join(lines))
    write_csv(prefix + ".shuffled.csv", lines)
    write_csv(prefix + ".test.csv", Path(prefix + ".test").read_text().splitlines())


if __name__ == "__main__":
    main()
