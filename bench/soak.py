#!/usr/bin/env python3
"""Kill workers of `rowfit launch` at random times, and check that each job still ends with a plain run's bytes.

Prints a Markdown table. The folder of a run that goes wrong is kept, with its messages.
"""

import argparse
import contextlib
import json
import math
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import print_row, run

HERE = Path(__file__).resolve().parent
PROCESSES = 4
STEPS = 30
LAST_STEP_TO_KILL = 20
STALL_SECONDS = 5
STEP_LINE = re.compile(r"(epoch|iteration) \d+/")
RECOVERY_LINE = re.compile(r"; going on with \d|; starting it again")


@dataclass
class Training:
    words: tuple[object, ...]
    model: bytes  # Of a plain run.


@dataclass
class Outcome:
    landed: bool  # Whether a kill came before the model was written.
    hung: bool
    right: bool
    in_place: bool
    relaunched: bool
    pause: float | None  # From the first kill to the first step after the last recovery.


def status_of(pid: int) -> tuple[int, int] | None:
    """The parent and the starting time of a process that has not ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        if fields and fields[0] not in b"ZX":
            return int(fields[1]), int(fields[19])
    return None


def descendants(root: int) -> dict[int, int]:
    """The starting time of each, which tells it from a later process with its id."""
    everyone = {
        int(name): status for name in os.listdir("/proc") if name.isdigit() and (status := status_of(int(name)))
    }
    family = [root]
    for parent in family:
        family += [pid for pid, status in everyone.items() if status[0] == parent]
    return {pid: everyone[pid][1] for pid in family[1:]}


def rank_of(pid: int) -> int | None:
    with contextlib.suppress(OSError):
        found = re.search(rb"(?:^|\0)(?:OMPI_COMM_WORLD|PMI)_RANK=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())
        return int(found[1]) if found else None
    return None


class Job:
    """One launch, and the times at which its messages arrive."""

    def __init__(self, command: Sequence[object], env: dict[str, str], model: Path, seconds: float) -> None:
        self.model, self.deadline = model, time.perf_counter() + seconds
        self.lines: list[tuple[float, str]] = []
        self.steps: list[float] = []
        self.kills: list[float] = []
        self.members: dict[int, int] = {}
        self.workers: dict[int | None, int] = {}
        with model.with_name("report.json").open("w") as report:
            words = [str(word) for word in command]
            self.launch = subprocess.Popen(words, stdout=report, stderr=subprocess.PIPE, text=True, env=env)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        assert self.launch.stderr is not None
        with self.launch.stderr as messages:
            for line in messages:
                self.lines.append((time.perf_counter(), line))
                if STEP_LINE.match(line):
                    self.steps.append(time.perf_counter())

    def is_running(self) -> bool:
        return self.launch.poll() is None and time.perf_counter() < self.deadline

    def wait_until(self, condition: Callable[[], bool], nap: float = 0.001) -> bool:
        while self.is_running():
            if condition():
                return True
            time.sleep(nap)
        return False

    def find_workers(self) -> bool:
        self.members = descendants(self.launch.pid)
        self.workers = {rank: pid for pid in self.members if (rank := rank_of(pid)) is not None}
        return len(self.workers) == PROCESSES

    def send(self, pid: int, number: int) -> bool:
        status = status_of(pid)
        if status and status[1] == self.members[pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
                return True
        return False

    def kill(self, *ranks: int) -> None:
        for rank in ranks:
            if self.send(self.workers[rank], signal.SIGKILL) and not self.model.exists():
                self.kills.append(time.perf_counter())

    def stop_in_checkpoint(self) -> bool:
        """Holds rank 0 still if its temporary file exists, so that a kill is certain to find it there."""
        if not any(self.model.parent.glob(".rowfit-*.tmp")):
            return False
        self.send(self.workers[0], signal.SIGSTOP)
        time.sleep(0.002)
        return any(self.model.parent.glob(".rowfit-*.tmp")) or not self.send(self.workers[0], signal.SIGCONT)

    def end(self) -> None:
        if self.launch.poll() is None:
            self.members |= descendants(self.launch.pid)
        self.launch.kill()
        self.launch.wait()
        for pid in self.members:
            self.send(pid, signal.SIGKILL)
        self.reader.join(STALL_SECONDS)

    def pause(self) -> float | None:
        recoveries = [when for when, line in self.lines if RECOVERY_LINE.search(line)]
        later = [when for when in self.steps if recoveries and when > recoveries[-1]]
        return later[0] - self.kills[0] if later and self.kills else None


def kill_twice(job: Job, draw: random.Random) -> None:
    """Survivors take from a millisecond to some tens to regroup, and then read their new shares."""
    first, second = draw.sample(range(PROCESSES), 2)
    job.kill(first)
    time.sleep(math.exp(draw.uniform(math.log(0.0005), math.log(0.05))))
    job.kill(second)


def kill_in_checkpoint(job: Job, _: random.Random) -> None:
    if job.wait_until(job.stop_in_checkpoint, nap=0.0001):
        job.kill(0)


KINDS: dict[str, Callable[[Job, random.Random], None]] = {
    "One worker": lambda job, draw: job.kill(draw.randrange(1, PROCESSES)),
    "Rank 0": lambda job, _: job.kill(0),
    "Two at once": lambda job, draw: job.kill(*draw.sample(range(PROCESSES), 2)),
    "A second during recovery": kill_twice,
    "During a checkpoint": kill_in_checkpoint,
    "All but one": lambda job, draw: job.kill(*draw.sample(range(PROCESSES), PROCESSES - 1)),
}


class Soak:
    def __init__(self, rowfit: Path, mpiexec: str, work: Path, tcp: bool, seconds: float) -> None:
        self.rowfit, self.mpiexec, self.work, self.seconds = rowfit, mpiexec, work, seconds
        # Outside any allocation, launch keeps a job on this machine.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self.env |= {"OMPI_MCA_btl": "self,tcp" if tcp else "self,sm", "OMPI_MCA_btl_tcp_if_include": "lo"}

    def make_trainings(self) -> list[Training]:
        self.work.mkdir(parents=True, exist_ok=True)
        ratings, points, model = self.work / "ratings.tsv", self.work / "points.csv", self.work / "plain.rowfit"
        run(self.rowfit, "generate", "ratings", "--users", 5000, "--items", 1000, "-n", 300_000, "-o", ratings, "-q")
        draw = random.Random(0)
        points.write_text("".join(",".join(f"{draw.gauss(0, 1):.2f}" for _ in range(16)) + "\n" for _ in range(40_000)))
        trainings = []
        for words in (
            ("train", "mf", ratings, "-k", 64, "--epochs", STEPS),
            ("train", "kmeans", points, "-k", 200, "--init", "random", "--max-iter", STEPS // 2, "--restarts", 2),
        ):
            run(self.rowfit, *words, "-o", model, "-q")
            trainings.append(Training(words, model.read_bytes()))
        return trainings

    def run_once(self, training: Training, kind: str, draw: random.Random) -> Outcome:
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.work))
        model = folder / "model.rowfit"
        every = 0 if KINDS[kind] is kill_in_checkpoint else 0.05
        flags = ("-n", PROCESSES, "--mpiexec", self.mpiexec, "--stall-timeout", STALL_SECONDS)
        words = (*training.words, "-o", model, "--checkpoint-every", every, "--json")
        step, share = draw.randint(0, LAST_STEP_TO_KILL), draw.random()
        job = Job((self.rowfit, "launch", *flags, "--", *words), self.env, model, self.seconds)
        try:
            # The first message shows that all have joined. Before that, a death is mpiexec's to deal with.
            if job.wait_until(job.find_workers, nap=0.02) and job.wait_until(
                lambda: bool(job.lines) and len(job.steps) >= step
            ):
                gaps = [after - before for before, after in zip(job.steps, job.steps[1:], strict=False)]
                time.sleep(share * (statistics.median(gaps) if gaps else 0.01))
                KINDS[kind](job, draw)
            job.wait_until(lambda: False, nap=0.01)
            status = job.launch.poll()
        finally:
            job.end()
        right = status == 0 and model.exists() and model.read_bytes() == training.model
        report = json.loads(model.with_name("report.json").read_text()) if status == 0 else {}
        relaunched = report.get("relaunches", 0) > 0
        in_place = report.get("recoveries", 0) > 0 and not relaunched
        if right:
            shutil.rmtree(folder)
        else:
            (folder / "messages.txt").write_text("".join(line for _, line in job.lines))
            fate = "hung" if status is None else f"exit status {status}" if status else "wrong bytes"
            print(f"{kind}, {training.words[1]}: {fate}; see {folder}", file=sys.stderr)
        return Outcome(bool(job.kills), status is None, right, in_place, relaunched, job.pause())


def print_outcomes(title: str, outcomes: list[Outcome]) -> None:
    hit = [each for each in outcomes if each.landed]
    counts = (
        len(outcomes),
        len(outcomes) - len(hit),
        sum(each.right for each in outcomes),
        sum(each.hung for each in outcomes),
        sum(each.in_place for each in hit),
        sum(each.relaunched for each in hit),
    )
    pauses = [each.pause for each in hit if each.pause is not None]
    times = (f"{pick(pauses):.2f}" if pauses else "" for pick in (statistics.median, max))
    print_row(title, *map(str, counts), *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfit", type=Path, default=HERE.parent / "build/rowfit")
    parser.add_argument("--mpiexec", default="mpiexec", help="only Open MPI 5 recovers in place")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/bench/soak")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tcp", action="store_true", help="Open MPI uses loopback TCP instead of shared memory")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds after which a run counts as hung")
    args = parser.parse_args()

    soak = Soak(args.rowfit.resolve(), args.mpiexec, args.work, args.tcp, args.timeout)
    trainings = soak.make_trainings()
    outcomes: dict[str, list[Outcome]] = {kind: [] for kind in KINDS}
    for index in range(args.runs):
        kind, training = list(KINDS)[index % len(KINDS)], trainings[index // len(KINDS) % len(trainings)]
        outcomes[kind].append(soak.run_once(training, kind, random.Random(f"{args.seed} {index}")))

    print(f"{PROCESSES} processes on {'loopback TCP' if args.tcp else 'shared memory'}; mf and k-means in turn.")
    print("A pause lasts from the first kill to the next finished step.\n")
    titles = ("Runs", "No kill landed", "Right bytes", "Hangs", "In place", "By relaunch", "Median pause, s", "Worst")
    print_row("Killed", *titles)
    print_row(*["---"] * (1 + len(titles)))
    everything = [each for kind in KINDS for each in outcomes[kind]]
    for title, some in (outcomes | {"All": everything}).items():
        print_outcomes(title, some)
    if not all(each.right for each in everything):
        sys.exit("some runs hung, failed or gave other bytes")
    if not any(each.landed for each in everything):
        sys.exit("no kill landed while a job ran")


if __name__ == "__main__":
    main()
