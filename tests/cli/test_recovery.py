"""Jobs that lose processes end with the bytes of a plain run. tests/cluster/faults.c describes the faults."""

import json
import os
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, ROWFIT, need, report, run, table, write_rows
from logs import make_log, save
from perceptrons import as_libsvm, make_documents, write

pytestmark = pytest.mark.release_build  # A sanitizer's library must be the first that is loaded.

EXAMPLE = (BUILD / "example_regression",)
EVERY_STEP = ("--checkpoint-every", 0)
NEVER = ("--checkpoint-every", 1e6)  # The only file that is renamed is then the model.
RETRYING = ("--retries", 2, "--stall-timeout", 10)
MIDWAY = 200  # A reduction that comes between the first step and the last, in each training here.
LONG_STEP = " ".join(f"{rank}:before-allreduce:{MIDWAY - 50}:leap" for rank in range(3))


class Faults:
    """Each fires once, however often the job is started."""

    def __init__(self, folder, names):
        self.names, self.marks = names.split(), folder / "marks"
        self.marks.mkdir()
        self.env = {
            "LD_PRELOAD": str(need(BUILD / "tests/libfaults.so")),
            "ROWFIT_FAIL": ",".join(self.names),
            "ROWFIT_FAIL_MARKS": str(self.marks),
        }

    def have_fired(self):
        return {mark.name for mark in self.marks.iterdir()} == set(self.names)


@dataclass
class Training:
    """A command, and what a plain run of it gives."""

    words: tuple
    model: bytes
    history: list

    def check(self, model, facts):
        assert model.read_bytes() == self.model
        assert measures(facts) == self.history[facts["resumed_from"] :]
        assert not Path(f"{model}.checkpoint").exists()


def measures(facts):
    return [{key: step[key] for key in step.keys() - {"seconds", "bytes_sent"}} for step in facts["history"]]


@pytest.fixture(scope="module")
def trainings(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("recovery"), random.Random(1)
    rows = table("generate", "ratings", "--users", 300, "--items", 100, "-n", 6000)
    grouped = write_rows(folder / "grouped.tsv", rows)
    for part in range(3):
        write_rows(folder / f"part-{part}", rows[2000 * part : 2000 * (part + 1)])
    shuffled = write_rows(folder / "shuffled.tsv", draw.sample(rows, len(rows)))
    points = folder / "points.csv"
    points.write_text("".join(",".join(f"{draw.gauss(0, 1):.3f}" for _ in range(8)) + "\n" for _ in range(2000)))
    wide = folder / "wide.npy"  # Two slices.
    np.save(wide, np.random.default_rng(1).integers(0, 9, (1100, 4096), np.uint8))
    labelled = write(folder / "labelled.svm", as_libsvm(make_documents(1500, labels=700)))
    mf = ("-k", 8, "--epochs", 8, "--holdout", 0.1)
    commands = {
        "mf": ("mf", grouped, *mf),
        "implicit": ("mf", shuffled, *mf, "--implicit"),
        "tuned": ("mf", shuffled, *mf, "--tune"),
        "shuffled": ("mf", shuffled, *mf),
        "parts": ("mf", folder / "part-%d", *mf),
        "recommender": ("recommender", save(folder / "log.csv", make_log()), "--neighbors", 30),
        "sparse": ("classifier", labelled, "--epochs", 12, "--batch", 50),
        "kmeans": ("kmeans", points, "-k", 6, "--max-iter", 20),
        "rfn": ("rfn", wide, "-k", 4, "--batch", 0, "--epochs", 40),
        "restarts": ("kmeans", points, "-k", 4, "--max-iter", 5, "--restarts", 3),
    }
    found, model = {}, folder / "plain.rowfit"
    for name, words in commands.items():
        facts = report("train", *words, "-o", model)
        found[name] = Training(("train", *words), model.read_bytes(), measures(facts))
    return found


def launch(mpi, processes, training, model, names, *words, flags=RETRYING):
    """Sees a training through its faults, and gives its report and its messages."""
    faults = Faults(model.parent, names)
    done = mpi.launch(processes, *training.words, "-o", model, "--json", *words, flags=flags, env=faults.env)
    assert faults.have_fired(), done.err
    facts = json.loads(done.out)
    training.check(model, facts)
    return facts, done.err


def outcome(facts):
    return facts["processes"], facts["recoveries"], facts["relaunches"]


def resumptions(messages):
    return [int(step) for step in re.findall(r"resuming after step (\d+)", messages)]


def together(*ranks):
    return " ".join(f"{rank}:after-allreduce:{MIDWAY}" for rank in ranks)


def die(mpich, processes, folder, names, *words):
    """Runs a job that does not survive under plain mpiexec, whose status is then anything but 0."""
    faults = Faults(folder, names)
    command = [str(word) for word in (mpich.mpiexec, *mpich.flags, "-n", processes, ROWFIT, *words)]
    env = os.environ | mpich.env | faults.env
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=200)
    assert done.returncode != 0 and faults.have_fired(), done.stderr


@pytest.mark.parametrize(
    "name, processes, faults, left, recoveries",
    [
        pytest.param("mf", 3, f"1:before-allreduce:{MIDWAY}", 2, 1, id="a worker"),
        pytest.param("shuffled", 3, "2:transfer:300", 2, 1, id="a worker in a transfer"),
        pytest.param("implicit", 3, f"0:after-allreduce:{2 * MIDWAY // 3}", 2, 1, id="rank 0 on counts"),
        pytest.param("tuned", 3, f"1:after-allreduce:{2 * MIDWAY}", 2, 1, id="a worker among trials"),
        pytest.param("recommender", 3, f"0:after-allreduce:{2 * MIDWAY // 3}", 2, 1, id="rank 0 of a recommender"),
        pytest.param("kmeans", 3, f"2:after-allreduce:{MIDWAY}", 2, 1, id="a worker in k-means"),
        pytest.param("shuffled", 3, f"0:after-allreduce:{MIDWAY}", 2, 1, id="rank 0"),
        pytest.param("restarts", 3, f"0:before-allreduce:{MIDWAY}", 2, 1, id="rank 0 among restarts"),
        pytest.param("sparse", 3, f"0:after-allreduce:{2 * MIDWAY}", 2, 1, id="rank 0 with sparse weights"),
        pytest.param("rfn", 3, f"1:before-allreduce:{MIDWAY}", 2, 1, id="a worker of an RFN"),
        pytest.param("kmeans", 4, together(0, 2), 2, 1, id="two at once"),
        pytest.param("mf", 4, together(0, 1, 3), 1, 1, id="all but one"),
        pytest.param("restarts", 3, f"0:after-allreduce:{MIDWAY} 1:before-allreduce:{2 * MIDWAY}", 1, 2, id="in turn"),
    ],
)
def test_survivors_go_on_from_memory(openmpi, trainings, model, name, processes, faults, left, recoveries):
    """They would report where they resumed from, had they used the checkpoint."""
    facts, messages = launch(openmpi, processes, trainings[name], model, faults, *EVERY_STEP)
    assert outcome(facts) == (left, recoveries, 0), messages
    assert facts["resumed_from"] == 0 and resumptions(messages)
    assert messages.count("; going on with") == recoveries


def test_the_state_is_kept_in_memory_once_steps_have_taken_long_enough(openmpi, trainings, model):
    faults = f"{LONG_STEP} {together(2)}"
    facts, messages = launch(openmpi, 3, trainings["kmeans"], model, faults, *NEVER)
    assert outcome(facts) == (2, 1, 0) and resumptions(messages), messages


@pytest.mark.parametrize("name, second", [("mf", "2:agree:1"), ("kmeans", "0:shrink:1"), ("mf", "3:shrink:1:200")])
def test_a_second_loss_during_recovery(openmpi, trainings, model, name, second):
    """Open MPI does not always survive this one, and then the job starts again."""
    facts, messages = launch(openmpi, 4, trainings[name], model, f"{together(1)} {second}", *EVERY_STEP)
    assert outcome(facts) in [(2, 1, 0), (2, 2, 0), (4, 0, 1)], messages
    assert resumptions(messages)


@pytest.mark.parametrize("name, fault", [("shuffled", "1:before-allreduce:20"), ("kmeans", "0:after-allreduce:20")])
def test_a_loss_during_loading(openmpi, trainings, model, name, fault):
    facts, messages = launch(openmpi, 3, trainings[name], model, fault)
    assert outcome(facts) == (2, 1, 0), messages
    assert not resumptions(messages)


def test_a_loss_during_a_checkpoint(openmpi, trainings, model):
    facts, messages = launch(openmpi, 3, trainings["restarts"], model, "0:fsync:7", *EVERY_STEP)
    assert outcome(facts) == (2, 1, 0), messages
    assert facts["resumed_from"] == 0 and resumptions(messages) in ([6], [7])


@pytest.mark.parametrize(
    "name, fault, expected",
    [
        ("mf", "0:before-rename:1", (2, 1, 0)),
        ("kmeans", "0:after-rename:1", (2, 1, 0)),
        ("restarts", "0:agree:1", (2, 1, 0)),
        ("mf", "1:finalize:1", (3, 0, 0)),
    ],
)
def test_a_loss_as_the_model_is_written(openmpi, trainings, model, name, fault, expected):
    facts, messages = launch(openmpi, 3, trainings[name], model, fault, *NEVER)
    assert outcome(facts) == expected, messages


def test_the_loss_of_every_process_restarts_the_job(openmpi, trainings, model):
    facts, messages = launch(openmpi, 3, trainings["kmeans"], model, together(0, 1, 2), *EVERY_STEP)
    assert outcome(facts) == (3, 0, 1), messages
    assert facts["resumed_from"] > 0


def test_restart_only_keeps_the_count_of_processes(openmpi, trainings, model):
    flags = (*RETRYING, "--restart-only")
    facts, messages = launch(openmpi, 2, trainings["mf"], model, together(1), *EVERY_STEP, flags=flags)
    assert outcome(facts) == (2, 0, 1), messages
    assert facts["resumed_from"] > 0


@pytest.mark.parametrize(
    "name, fault, saved",
    [("shuffled", "0:fsync:4", 3), ("rfn", "0:after-rename:30", 30), ("restarts", "0:after-rename:7", 7)],
)
def test_a_dead_job_restarts_from_its_last_whole_checkpoint(mpich, trainings, model, name, fault, saved):
    facts, messages = launch(mpich, 2, trainings[name], model, fault, *EVERY_STEP)
    assert outcome(facts) == (2, 0, 1), messages
    assert facts["resumed_from"] == saved
    assert "the job died; starting it again (1 of 2)" in messages


def test_a_job_that_dies_before_any_checkpoint_starts_afresh(mpich, trainings, model):
    facts, messages = launch(mpich, 2, trainings["kmeans"], model, "1:before-broadcast:1")
    assert outcome(facts) == (2, 0, 1), messages
    assert facts["resumed_from"] == 0


def test_a_death_after_the_model_is_announced_costs_no_restart(mpich, trainings, model):
    facts, messages = launch(mpich, 2, trainings["kmeans"], model, "0:finalize:1")
    assert outcome(facts) == (2, 0, 0), messages


def test_parts_recover_by_restart_only(mpi, trainings, model):
    facts, messages = launch(mpi, 3, trainings["parts"], model, "0:after-rename:5", *EVERY_STEP)
    assert outcome(facts) == (3, 0, 1), messages
    assert facts["resumed_from"] == 5


@pytest.mark.parametrize("name", ["mf", "shuffled", "restarts"])
def test_a_job_resumes_with_another_count_or_as_a_plain_run(mpich, trainings, model, name):
    checkpoint = Path(f"{model}.checkpoint")
    words = (*trainings[name].words, "-o", model, "--json", "--checkpoint", checkpoint, *EVERY_STEP)
    die(mpich, 3, model.parent, "0:after-rename:6", *words)
    assert not model.exists()
    saved = checkpoint.read_bytes()
    for processes in (2, 1):
        checkpoint.write_bytes(saved)
        facts = json.loads((mpich.plain(processes, *words) if processes > 1 else run(*words)).out)
        assert (facts["processes"], facts["resumed_from"]) == (processes, 6)
        trainings[name].check(model, facts)
        model.unlink()


@pytest.mark.parametrize("name", ["mf", "shuffled", "restarts"])
def test_a_plain_run_resumes_as_a_job(mpich, trainings, model, name):
    words = (*trainings[name].words, "-o", model, "--json", "--checkpoint", f"{model}.checkpoint", *EVERY_STEP)
    faults = Faults(model.parent, "0:after-rename:6")
    run(*words, env=faults.env | {"PMI_RANK": "0", "PMI_SIZE": "1"}, status=-9)
    facts = json.loads(mpich.plain(3, *words).out)
    assert (facts["processes"], facts["resumed_from"]) == (3, 6)
    trainings[name].check(model, facts)


@pytest.fixture(scope="module")
def line():
    printed = run(program=EXAMPLE).out
    slope, intercept = re.fullmatch(r"y = (\S+) x (\S+)\n", printed).groups()
    assert (float(slope), float(intercept)) == pytest.approx((3, -2), abs=0.01)
    return printed


def test_the_example_gives_one_line_with_any_count(mpich, line):
    done = mpich.plain(3, program=EXAMPLE[0])
    assert done.out == line
    assert "points 133333 to 199999" in done.err


def test_the_example_survives_a_loss(openmpi, line, tmp_path):
    faults = Faults(tmp_path, f"{LONG_STEP} {together(0)}")
    done = openmpi.plain(3, program=EXAMPLE[0], env=faults.env)
    assert faults.have_fired()
    assert done.out == line
    assert "lost 1 of 3 processes" in done.err and resumptions(done.err)
