"""What every comparison of rowfit with a peer has in common."""

import gzip
import json
import math
import shutil
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from measure import Run, make_corpora, report_of, run

HERE = Path(__file__).resolve().parent
THREADS = 2


@dataclass
class Trial:
    seconds: float
    peak_megabytes: float
    quality: float | None = None


@dataclass
class Comparison:
    work: str
    peer: str
    ours: Callable[[], Trial]
    theirs: Callable[[], Trial]
    measure: str = ""  # What a trial's quality is.
    lacks: Sequence[str] = ()  # What it needs, and this machine does not have.
    turns: float = 1  # Times the usual number: more for a short run, fewer for a very long one.
    label: str = ""  # In the chart, if it is shown there.
    trials: tuple[list[Trial], list[Trial]] = field(default_factory=lambda: ([], []))

    def take_turns(self, repeats: int) -> None:
        """A run of rowfit, which is the shorter, stands on each side of each of the peer's."""
        own, other = self.trials
        own.append(self.ours())
        for _ in range(max(round(repeats * self.turns), 1)):
            other.append(self.theirs())
            own.append(self.ours())

    @property
    def ratio(self) -> float:
        own, other = (statistics.median(trial.seconds for trial in side) for side in self.trials)
        return other / own


def tune(series: Iterable[Sequence[str]], attempt: Callable[[str], Trial], goal: float, is_error: bool = True) -> str:
    """A peer's quickest setting whose quality reaches the goal, or else its best. Each series is in order of work."""
    quickest, closest = (math.inf, ""), (math.inf, "")
    for settings in series:
        for setting in settings:
            trial = attempt(setting)
            assert trial.quality is not None
            shortfall = trial.quality - goal if is_error else goal - trial.quality
            closest = min(closest, (shortfall, setting))
            if shortfall <= 0:
                quickest = min(quickest, (trial.seconds, setting))
            if shortfall <= 0 or trial.seconds > quickest[0]:
                break
    return quickest[1] or closest[1]


def lacking(*needs: str | Path) -> list[str]:
    """Each is a file, a program or a Python module."""

    def is_there(need: str | Path) -> bool:
        return bool(find(need) if isinstance(need, Path) else shutil.which(need) or find_spec(need))

    return [need.name if isinstance(need, Path) else need for need in needs if not is_there(need)]


def find(path: Path) -> Path | None:
    return next((found for found in (path, path.with_name(f"{path.name}.gz")) if found.is_file()), None)


@dataclass
class Bench:
    rowfit: Path
    work: Path
    data: Path  # Public data sets that no package has.
    librfn: Path | None = None

    @property
    def model(self) -> Path:
        return self.work / "model.rowfit"

    def corpus(self, name: str) -> Path:
        make_corpora(self.work / "corpora")
        return self.work / "corpora" / name

    def ratings(self, suffix: str = "train") -> Path:
        prefix = self.work / "10m"
        if not prefix.with_suffix(".done").exists():
            run(sys.executable, HERE / "make_ratings.py", 70_000, 10_000, 10_000_000, prefix)
            run(sys.executable, HERE / "derive_ratings.py", prefix)
            prefix.with_suffix(".done").touch()
        return self.work / f"10m.{suffix}"

    def plain_copy(self, path: Path) -> Path:
        """So that every program reads the same bytes, and none has to unzip them."""
        source, copy = find(path), self.work / f"{path.parent.name}.{path.name}"
        assert source is not None
        if not copy.exists():
            with gzip.open(source) if source.suffix == ".gz" else source.open("rb") as content, copy.open("wb") as out:
                shutil.copyfileobj(content, out)
        return copy

    def train(self, *words: object, threads: int = THREADS) -> tuple[Run, Any]:
        self.model.unlink(missing_ok=True)
        done = run(self.rowfit, "train", *words, "-j", threads, "-q", "--json", "-o", self.model)
        return done, report_of(done)

    def ask(self, *words: object) -> Any:
        return report_of(run(self.rowfit, *words, "-q", "--json"))

    def whole_run(self, words: Sequence[object], test: Sequence[object], measure: str) -> Trial:
        """From the file to the saved model, which is then judged."""
        done, _ = self.train(*words)
        return Trial(done.seconds, done.peak_megabytes, self.ask("eval", self.model, *test)[measure])


def later_step(report: Any) -> float:
    """The median time of the steps after the first."""
    return float(statistics.median(step["seconds"] for step in report["history"][1:]))


def in_python(script: str, *words: object) -> Trial:
    """Runs a script that times its own work, and prints `seconds`, and perhaps `quality`, as JSON."""
    done = run(sys.executable, HERE / script, *words)
    report = json.loads(next(line for _, line in done.lines if line.startswith("{")))
    return Trial(report["seconds"], done.peak_megabytes, report.get("quality"))
