"""Implicit and tuned models are the same, byte for byte, on any threads, kernel set and processes."""

import hashlib
import random
import re
import signal

import pytest
from cpus import ARM, on_x86
from helpers import BUILD, load, need, report, run, start, table, train, write_rows
from jobs import assert_as_plain
from safetensors.numpy import load as load_tensors

IMPLICIT = ("--implicit", "--epochs", 2, "--holdout", 0.1)
SETTINGS = [IMPLICIT, (*IMPLICIT, "-k", 100), (*IMPLICIT, "-k", 5, "--tune"), ("--tune", "--epochs", 3, "-k", 9)]


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """More than one piece of 65,536 pairs, shuffled, with repeats, refunds, and users who keep nothing."""
    rows = table("generate", "ratings", "--users", 1500, "--items", 400, "-n", 75_000)
    rows += rows[::50] + [(user, item, -20) for user, item, _ in rows if int(user) % 40 == 1 or item == "7"]
    random.Random(1).shuffle(rows)
    return write_rows(tmp_path_factory.mktemp("data") / "orders.tsv", rows)


@pytest.mark.parametrize("flags", [IMPLICIT, ("--tune", "--epochs", 2, "-k", 4)])
def test_threads(orders, model, flags):
    assert len({train(orders, model, *flags, "-j", threads) for threads in (1, 2, 7)}) == 1


def assert_same_as_scalar(small, model, **options):
    for flags in SETTINGS:
        assert train(small, model, *flags, **options) == train(small, model, *flags, env={"ROWFIT_ISA": "scalar"})


def test_the_fastest_kernel_set(small, model):
    assert_same_as_scalar(small, model)


@on_x86
@pytest.mark.release_build
def test_avx2_and_avx512_through_simde(small, model):
    assert_same_as_scalar(small, model, env={"ROWFIT_ISA": "avx2"})
    assert_same_as_scalar(small, model, env={"ROWFIT_ISA": "avx512"}, program=[need(BUILD / "emulated/rowfit")])


@on_x86
@pytest.mark.release_build
@pytest.mark.slow
def test_arm_under_qemu(small, model):
    assert_same_as_scalar(small, model, program=[*ARM, need(BUILD / "arm/rowfit")])


def test_implicit_processes(mpi, orders, small_rows, tmp_path, model):
    valid = write_rows(tmp_path / "valid", [(int(user[1:]) * 20, item[1:], 1) for user, item, _ in small_rows])
    plain = assert_as_plain(mpi, [3], model, "mf", orders, *IMPLICIT, "-k", 8, "--valid", valid)
    assert {"valid_ndcg", "holdout_ndcg"} < plain["steps"][0].keys()


@pytest.mark.parametrize("flags", SETTINGS[2:])
def test_tuned_processes(mpich, small, model, flags):
    assert_as_plain(mpich, [2], model, "mf", small, *flags)


def test_outliers_on_processes(mpich, small_rows, model, tmp_path):
    rows = [(user, item, 999 if n % 250 == 7 else value) for n, (user, item, value) in enumerate(small_rows)]
    assert_as_plain(mpich, [3], model, "mf", write_rows(tmp_path / "data", rows), "--holdout", 0.1)
    assert load(model)["range"][1] == 5


def test_more_processes_than_users_or_items(mpich, model, tmp_path):
    data = write_rows(tmp_path / "data", [("a", "x", -1), ("b", "y", 2), ("b", "x", 1)])
    assert_as_plain(mpich, [3], model, "mf", data, "--implicit", "--epochs", 2)


def test_a_signal_among_the_trials_saves_a_checkpoint(small_rows, model, tmp_path):
    """Its progress overfills the pipe, so it cannot end first. test_recommender.c resumes after every step."""
    small = write_rows(tmp_path / "data", small_rows[:100])
    flags = ("--tune", "--epochs", 2000, "-k", 4)
    words = ("train", "mf", small, "-o", model, *flags, "--checkpoint", tmp_path / "checkpoint")
    with start(*words) as process:
        next(line for line in process.stderr if line.startswith("step"))
        process.send_signal(signal.SIGTERM)
        (step,) = re.findall(r"stopped after step (\d+)", process.stderr.read())
    assert "--tune was true" in run(*(word for word in words if word != "--tune"), status=3).err
    for flag, default in (("--l2", 0.06), ("--learning-rate", 0.1)):
        assert f"other options: {flag} was left to --tune" in run(*words, flag, default, status=3).err
    fewer = write_rows(tmp_path / "fewer", small_rows[:99])
    assert "other data" in run(*(fewer if word == small else word for word in words), status=3).err
    assert report(*words)["resumed_from"] == int(step)
    assert model.read_bytes() == train(small, tmp_path / "straight", *flags)


def test_a_row_that_breaks_the_grouping_late_changes_nothing(model):
    """The reader keeps no user for each row until it must, which is here after several chunks."""
    lines = run("generate", "ratings", "--users", 2000, "-n", 60_000).stdout.splitlines(keepends=True)
    first = [line for line in lines if line.split()[0] == lines[0].split()[0]]
    row, flags = lines[0].split()[0] + b"\t" + lines[0].split()[1] + b"\t7\n", ("--implicit", "-k", 2, "--epochs", 1)
    early, late = ([*lines[:at], row, *lines[at:]] for at in (len(first), 50_000))
    assert train("-", model, *flags, stdin=b"".join(early)) == train("-", model, *flags, stdin=b"".join(late))


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ((), "1f0ab819873f6f69"),
        (("--rule", "plain"), "8d7e400f12d435a2"),
        (("--implicit", "--epochs", 20), "c86af8fcf8a69000"),
        (("--implicit",), "733de2b997ec4f3e"),
        (("--tune",), "d1796d1ab48718b4"),
    ],
)
def test_training_gives_the_numbers_that_it_always_has(model, flags, wanted):
    """A change to these is a change to every user's model, which CHANGELOG.md must tell."""
    rows = ((user, item) for user in range(300) for item in range(200) if (user * user + 3 * item) % 11 < 3)
    text = "".join(f"u{user},i{item},{(user % 3 * item + user // 7) % 5 + 1}\n" for user, item in rows)
    tensors = load_tensors(train("-", model, "-k", 20, *flags, stdin=text.encode()))
    names = [f"{side}_{part}" for side in ("user", "item") for part in ("factors", "biases")]
    assert hashlib.sha256(b"".join(tensors[name].tobytes() for name in names)).hexdigest()[:16] == wanted
