"""The tables of docs/benchmarks.md, and the chart of the README."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from comparison import THREADS, Bench, Comparison, Trial
from measure import run, spread

COLUMNS = ("Work", "Peer", "rowfit, ms", "Peer, ms", "Ratio", "Quality: rowfit, peer", "Peak MB: rowfit, peer")
BEGIN, END = "<!-- make bench writes from here -->", "<!-- to here -->"


def milliseconds(trials: Sequence[Trial]) -> str:
    values = [1000 * trial.seconds for trial in trials]
    return spread(values, 1 if statistics.median(values) < 100 else 0)


def quality(trials: Sequence[Trial]) -> str:
    values = [trial.quality for trial in trials if trial.quality is not None]
    if not values:
        return "-"
    median = statistics.median(values)
    return f"{median:.{4 if abs(median) < 100 else 0}f}"


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}x"


def cells_of(comparison: Comparison) -> list[str]:
    sides = comparison.trials
    return [
        comparison.work,
        comparison.peer,
        *map(milliseconds, sides),
        times(comparison.ratio),
        f"{comparison.measure} {', '.join(map(quality, sides))}" if comparison.measure else "",
        ", ".join(f"{statistics.median(trial.peak_megabytes for trial in side):.0f}" for side in sides),
    ]


class Page:
    """Markdown, which is printed as it comes."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def introduce(self, bench: Bench) -> None:
        name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        isa = bench.train("kmeans", bench.corpus("wordnet.test.svm"), "--max-iter", 1, "--metric", "euclidean")[1][
            "isa"
        ]
        self.add(f"{THREADS} threads on {name[1] if name else 'an unnamed CPU'}, with rowfit's {isa} kernels.")
        self.add(f"No peak is below the {run('true').peak_megabytes:.0f} MB that a program inherits from the script.")

    def start_table(self, title: str, columns: Sequence[str]) -> None:
        self.add(f"\n### {title}\n")
        self.add_row(columns)
        self.add_row(["---"] * len(columns))

    def add_row(self, cells: Sequence[str]) -> None:
        self.add("| " + " | ".join(cells) + " |")

    def name_skipped(self, skipped: Sequence[Comparison]) -> None:
        if skipped:
            self.add("\n### Skipped\n")
        for comparison in skipped:
            self.add(f"- {comparison.work}, against {comparison.peer}: there is no {' or '.join(comparison.lacks)}.")

    def save(self, path: Path) -> None:
        text = path.read_text()
        path.write_text("\n".join([text[: text.index(BEGIN)] + BEGIN, "", *self.lines, "", text[text.index(END) :]]))


def draw(comparisons: Sequence[Comparison], path: Path) -> None:
    from matplotlib import rc_context  # Only now: a program's peak memory starts at that of this script.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.9 + 0.3 * len(comparisons)), layout="constrained")
    axes, ratios = figure.subplots(), [each.ratio for each in comparisons]
    bars = axes.barh([each.label for each in comparisons], [ratio - 1 for ratio in ratios], left=1, color="#2f6f9f")
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlim=(min(1, 0.8 * min(ratios)), 1.6 * max(ratios)), xticks=[])
    figure.suptitle(f"How many times faster rowfit is than tuned peers ({THREADS} threads, log scale)")
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rowfit"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
