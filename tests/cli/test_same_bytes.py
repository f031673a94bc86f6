"""One model, byte for byte, whatever trains it."""

import re
import signal
import subprocess

import numpy as np
import pytest
from cpus import ARM, SCALAR, each_kernel_set, on_x86, running
from helpers import BUILD, need, report, run, start, train, wait_until

KERNEL_TESTS = ["test_kernels", "test_products", "test_chains", "test_filter"]
SETTINGS = ["", "-k 100 --holdout 0.1 --seed 7", "-k 9 --rule plain", "-k 40 --order file", "-k 64 --l2 30"]


@pytest.fixture(scope="module")
def medium(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "medium.tsv"
    run("generate", "ratings", "--users", 400, "--items", 600, "-n", 20_000, "-o", path)
    return path


@pytest.fixture(scope="module", params=["grouped", "shuffled"])
def large_text(request, large):
    lines = large.read_bytes().splitlines(keepends=True)[1:]
    if request.param == "shuffled":
        lines = np.random.default_rng(1).permutation(np.array(lines + lines[:999], object))
    return b"".join(lines)


@pytest.mark.parametrize("flags", ["", "-k 20 --holdout 0.1", "-k 8 --rule plain"])
def test_threads(large_text, model, flags):
    models = {train("-", model, "--epochs", 2, *flags.split(), "-j", n, stdin=large_text) for n in (1, 2, 7)}
    assert len(models) == 1


def test_the_seed_matters(small, model):
    assert train(small, model, "--seed", 1)[-2000:] != train(small, model, "--seed", 2)[-2000:]


@each_kernel_set
def test_kernel_sets(medium, model, kernels):
    isa, own = running(kernels)
    assert report("train", "mf", medium, "-o", model, "--epochs", 1, **own)["isa"] == isa
    for flags in SETTINGS:
        words = (medium, model, "--epochs", 4, *flags.split())
        assert train(*words, **own) == train(*words, **SCALAR)
    assert run("generate", "ratings", "--users", 99, **own).out == run("generate", "ratings", "--users", 99).out


@on_x86
@pytest.mark.release_build
@pytest.mark.parametrize("name", KERNEL_TESTS)
def test_avx512_kernels_through_simde(name):
    assert "kernel set: avx512" in run(program=[need(BUILD / "emulated/tests" / name)]).out


@on_x86
@pytest.mark.release_build
@pytest.mark.parametrize("name", KERNEL_TESTS)
def test_arm_kernels_under_qemu(name):
    printed = run(program=[*ARM, need(BUILD / "arm/tests" / name)]).out
    assert "kernel set: neon" in printed and "kernel set: scalar" in printed


@on_x86
@pytest.mark.release_build
def test_an_x86_cpu_without_avx(small, model):
    old_cpu = ["qemu-x86_64", "-cpu", "Nehalem", BUILD / "rowfit"]
    assert report("train", "mf", small, "-o", model, program=old_cpu)["isa"] == "scalar"
    assert model.read_bytes() == train(small, model)


@pytest.mark.parametrize("flags", ["--holdout 0.1", "--rule plain --order file"])
def test_kill_and_resume(large, model, tmp_path, flags):
    checkpoint = tmp_path / "checkpoint"
    options = ("--epochs", 60, "-k", 8, *flags.split())
    wanted = train(large, tmp_path / "straight", *options)
    words = ("train", "mf", large, "-o", model, *options, "--checkpoint", checkpoint, "--checkpoint-every", 0)
    for threads in (1, 2, 7):
        with start(*words, "-j", threads) as process:
            epochs = (line for line in process.stderr if line.startswith("epoch"))
            next(epochs), next(epochs)  # The first of them is in the checkpoint by now.
            process.kill()
        assert process.returncode == -signal.SIGKILL and not model.exists()
    result = report(*words)
    assert result["resumed_from"] >= 3 and result["steps"] == 60
    assert [step["step"] for step in result["history"]] == list(range(result["resumed_from"] + 1, 61))
    assert model.read_bytes() == wanted and not checkpoint.exists()


def test_a_signal_saves_a_checkpoint(large, model, tmp_path):
    """One training meets each signal in turn, and each time goes on from the step that the last one saved."""
    options = ("--epochs", 120, "-k", 8)
    words = ("train", "mf", large, "-o", model, *options, "--checkpoint", tmp_path / "checkpoint")
    saved = 0
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 75), (signal.SIGUSR1, 75)):
        with start(*words) as process:
            first = next(line for line in process.stderr if line.startswith("epoch"))
            process.send_signal(number)
            (step,) = re.findall(r"stopped after step (\d+); run it again", process.stderr.read())
        assert process.returncode == status and not model.exists()
        assert int(first.split()[1].split("/")[0]) == saved + 1 <= int(step)
        saved = int(step)
    assert report(*words)["resumed_from"] == saved
    assert model.read_bytes() == train(large, tmp_path / "straight", *options)


def test_a_checkpoint_of_other_work_is_refused(small, small_model, model, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    words = ("train", "mf", "-o", model, "--epochs", 10**6, "--checkpoint-every", 0, "-q", "--checkpoint")
    with start(*words, checkpoint, small) as process:
        wait_until(checkpoint.exists, process)
        process.kill()
    before = checkpoint.read_bytes()
    assert "--seed was 0, not 1" in run(*words, checkpoint, small, "--seed", 1, status=3).err
    assert "other data" in run(*words, checkpoint, "-", stdin=small.read_bytes() + b"a\tb\t1\n", status=3).err
    assert "is a checkpoint" in run("predict", checkpoint, small, status=3).err
    assert checkpoint.read_bytes() == before
    assert "not a checkpoint" in run(*words, small_model, small, status=3).err
    assert "file of its own" in run(*words, model, small, status=2).err


def test_ctrl_c_leaves_no_file(small, model):
    with start("train", "mf", small, "-o", model, "--epochs", 10**6) as process:
        next(line for line in process.stderr if line.startswith("epoch"))
        process.send_signal(signal.SIGINT)
        process.stderr.read()
    assert process.returncode == 130 and not list(model.parent.iterdir())


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 75)])
@pytest.mark.parametrize("rows", [40_000, 200_000])
def test_a_signal_ends_a_read_that_waits(model, tmp_path, number, status, rows):
    words = [BUILD / "rowfit", "train", "mf", "-", "-o", model, "--checkpoint", tmp_path / "checkpoint", "-j", "7"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"a,b,1\n" * rows)  # More than a pipe holds, so the program is reading by now.
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(number)
        assert process.wait(20) == status
