"""MPIs and launchers other than those that the build was made for."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, ROWFIT, need, run, train
from jobs import run_job

SHELL = {"SLURM_PTY_PORT": "40405", "SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
PMIX = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.7.0"}
PMI2 = {"PMI_RANK": "0", "PMI_SIZE": "4", "PMI_JOBID": "7.0"}


@pytest.fixture(scope="module")
def openmpi_4():
    """Its folder, which `scripts/install-openmpi FOLDER 4` fills."""
    return need(Path(os.environ.get("ROWFIT_OPENMPI4", "$ROWFIT_OPENMPI4")) / "bin/mpiexec").parents[1]


def build_module(mpicc, folder):
    flags = ("-DROWFIT_FIND_MPI=OFF", "-DROWFIT_FIND_CUDA=OFF", f"-DROWFIT_MPICC={mpicc}")
    run("-S", ROOT, "-B", folder, *flags, program=["cmake"])
    run("--build", folder, "--target", "rowfit-openmpi", program=["cmake"])
    return folder / "librowfit-openmpi.so"


@pytest.fixture(scope="module")
def module(openmpi_4, tmp_path_factory):
    """Built through an mpicc that gives no -I, as one may whose own compiler searches its prefix."""
    prefix = tmp_path_factory.mktemp("prefix")
    (prefix / "include").symlink_to(openmpi_4 / "include")
    mpicc = prefix / "bin/mpicc"
    mpicc.parent.mkdir()
    mpicc.write_text(f"#!/bin/sh\necho cc -L{openmpi_4}/lib -Wl,-rpath,{openmpi_4}/lib -lmpi\n")
    mpicc.chmod(0o755)
    return build_module(mpicc, prefix / "build")


@pytest.mark.release_build
def test_launch_on_open_mpi_4(openmpi_4, module, small, small_model, model):
    mpiexec = openmpi_4 / "bin/mpiexec"
    assert ") 4." in run("--version", program=[mpiexec]).out
    words = ("train", "mf", small, "-o", model, "-k", 5, "--json", "-q")
    done = run_job(
        "launch", "-n", 3, "--retries", 0, "--mpiexec", mpiexec, "--", *words, env={"ROWFIT_MPI": str(module)}
    )
    assert json.loads(done.out)["processes"] == 3 and done.err == ""
    assert model.read_bytes() == small_model.read_bytes()


@pytest.fixture
def terminal_task():
    """The variable of a task that reads a terminal, as the shell of `srun --pty` does."""
    ends = os.openpty()
    with subprocess.Popen(["sleep", "200"], stdin=ends[1]) as task:
        yield {"SLURM_TASK_PID": str(task.pid)}
        task.kill()
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("plugin", [PMIX, PMI2], ids=["pmix", "pmi2"])
def test_a_training_in_the_shell_of_srun_is_alone(small, small_model, model, terminal_task, plugin):
    for task in ({}, terminal_task):
        assert train(small, model, "-k", 5, env=SHELL | plugin | task) == small_model.read_bytes()


@pytest.mark.parametrize("script", ['exec "$@" </dev/null', '"$@"; exit $?'], ids=["directly", "by a script"])
@pytest.mark.parametrize("plugin", [{}, PMIX], ids=["none", "pmix"])
def test_a_step_started_from_that_shell_is_not(small, model, script, plugin):
    task = ("sh", "-c", f"export SLURM_TASK_PID=$$; {script}", "sh", ROWFIT)
    done = run("train", "mf", small, "-o", model, program=task, env=SHELL | plugin, status=1)
    assert "does not name its MPI" in done.err and not model.exists()


def test_only_task_zero_can_be_that_shell(small, model):
    env = SHELL | PMIX | {"SLURM_PROCID": "1", "PMIX_RANK": "1"}
    assert "does not name its MPI" in run("train", "mf", small, "-o", model, env=env, status=1).err


def test_mpiexec_in_that_shell_starts_one_job(mpi, small, model, terminal_task):
    env = {"SLURM_PTY_PORT": "40405", "SLURM_STEP_NUM_TASKS": "4"} | terminal_task
    assert json.loads(mpi.plain(2, "train", "mf", small, "-o", model, "--json", env=env).out)["processes"] == 2
