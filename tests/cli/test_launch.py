"""`rowfit launch`: what it asks of mpiexec, what it believes, and how it ends a job."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, ROWFIT, need, report, run, train, wait_until

HYDRA = "HYDRA build details:\n    Version: 4.0.2"
OPENMPI_4 = "mpiexec (OpenRTE) 4.1.4"
OPENMPI_5 = "mpiexec (Open MPI) 5.0.11"
ENDLESS = ("--epochs", 1_000_000)


class Fake:
    """An mpiexec that starts nothing, so no host that it is given is ever contacted. It keeps its last call."""

    def __init__(self, folder, version=HYDRA, then="exit 0"):
        self.path = folder / "mpiexec"
        self.path.write_text(
            f'#!/bin/sh\n[ "$1" != --version ] || {{ echo "{version}"; exit 0; }}\n'
            f'printf "%s\\0" "$@" >"$0.words"\nenv -0 >"$0.env"\necho >>"$0.calls"\n{then}\n'
        )
        self.path.chmod(0o755)

    def launch(self, *flags, words, status=1, **options):
        return run("launch", "--mpiexec", self.path, "--retries", 0, *flags, "--", *words, status=status, **options)

    def kept(self, suffix):
        path = self.path.with_suffix(suffix)
        return os.fsdecode(path.read_bytes()) if path.exists() else ""

    def calls(self):
        return len(self.kept(".calls"))

    def words(self):
        """Its own, and those that follow the program."""
        words = self.kept(".words").split("\0")[:-1]
        at = words.index(str(ROWFIT.resolve()))
        return words[:at], words[at + 1 :]

    def env(self):
        return dict(pair.split("=", 1) for pair in self.kept(".env").split("\0")[:-1])


def processes():
    """The parent and the starting time of each process that has not ended."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if fields and fields[0] not in b"ZX":
                found[int(folder.name)] = (int(fields[1]), int(fields[19]))
    return found


class Job:
    """A command in the background, with the processes that it has when its first step is finished."""

    def __init__(self, log, *words, env=None):
        self.log, self.members = log, {}
        with log.open("w") as file:
            self.process = subprocess.Popen(
                list(map(str, words)), stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=os.environ | (env or {})
            )

    def __enter__(self):
        try:
            self.wait_for("epoch ")
        except BaseException:
            self.__exit__()
            raise
        self.find_members()
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.find_members()
        self.process.kill()
        self.process.wait()
        for pid in self.left():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def find_members(self):
        everyone, family = processes(), [self.process.pid]
        for parent in family:
            family += [pid for pid in everyone if everyone[pid][0] == parent]
        self.members |= {pid: everyone[pid][1] for pid in family[1:]}

    def workers(self):
        return [pid for pid in self.left() if Path(f"/proc/{pid}/exe").resolve() == ROWFIT.resolve()]

    def left(self):
        return [pid for pid, (_, began) in processes().items() if self.members.get(pid) == began]

    def wait_for(self, text):
        wait_until(lambda: text in self.log.read_text(), self.process)

    def end(self, number=None):
        """The exit status, once every process of the job is gone."""
        if number:
            self.process.send_signal(number)
        status = self.process.wait(60)
        deadline = time.monotonic() + 30
        while self.left():
            assert time.monotonic() < deadline, "a process outlived its launcher"
            time.sleep(0.02)
        return status


@pytest.fixture(autouse=True)
def outside_any_allocation(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SLURM_", "OMPI_MCA_", "HYDRA_", "UCX_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def overlook_the_leaks_of_mpi(request, monkeypatch):
    """Both MPIs leak, and LeakSanitizer's report would change a job's messages and its status."""
    if {"mpi", "mpich", "openmpi"} & set(request.fixturenames):
        monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")


@pytest.fixture(autouse=True)
def outside_nohup():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.fixture
def words(small, model):
    return ("train", "mf", small, "-o", model)


def endless(mpi, words, folder, *flags):
    return Job(folder / "log", ROWFIT, *mpi.launch_words(2, *flags), *words, *ENDLESS)


def check_resumes(job, words, checkpoint):
    """The job names the step that it saved, once, and a plain run goes on from there."""
    (step,) = re.findall(r"stopped after step (\d+); run it again", job.log.read_text())
    with Job(job.log.with_name("again"), ROWFIT, *words, *ENDLESS, "--checkpoint", checkpoint) as again:
        assert f"resuming after step {step}\nepoch {int(step) + 1}/" in again.log.read_text()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP], ids=["TERM", "USR1", "HUP"])
def test_a_signal_to_launch_saves_a_checkpoint(mpi, words, model, tmp_path, number):
    with endless(mpi, words, tmp_path) as job:
        assert len(job.workers()) == 2
        assert job.end(number) == 75
    assert not model.exists() and "starting it again" not in job.log.read_text()
    check_resumes(job, words, f"{model}.checkpoint")


@pytest.mark.parametrize("to_worker", [False, True], ids=["to mpiexec", "to one process"])
def test_sigusr1_under_plain_mpiexec_saves_a_checkpoint(mpi, words, tmp_path, to_worker):
    checkpoint = tmp_path / "state"
    flags = [flag for flag in mpi.flags if flag not in ("--with-ft", "ulfm")]  # With them, the status tells nothing.
    command = (mpi.mpiexec, *flags, "-n", 2, ROWFIT, *words, *ENDLESS, "--checkpoint", checkpoint)
    with Job(tmp_path / "log", *command, env=mpi.env) as job:
        os.kill(job.workers()[-1] if to_worker else job.process.pid, signal.SIGUSR1)
        drops_statuses = mpi.name == "mpich" and not to_worker  # At times, once it has passed on a signal.
        assert job.end() in ((0, 75) if drops_statuses else (75,))
    check_resumes(job, words, checkpoint)


def test_a_hangup_saves_a_plain_training(words, tmp_path):
    with Job(tmp_path / "log", ROWFIT, *words, *ENDLESS, "--checkpoint", tmp_path / "state") as job:
        assert job.end(signal.SIGHUP) == 75
    check_resumes(job, words, tmp_path / "state")


@pytest.mark.parametrize("is_launched", [False, True], ids=["plain", "launched"])
def test_a_hangup_is_ignored_under_nohup(mpich, words, tmp_path, is_launched):
    launch = mpich.launch_words(2) if is_launched else ()
    with Job(tmp_path / "log", "nohup", ROWFIT, *launch, *words, *ENDLESS) as job:
        job.process.send_signal(signal.SIGHUP)
        job.wait_for(f"epoch {job.log.read_text().count('epoch ') + 300}/")
        assert job.end(signal.SIGINT) == 130


def run_without_log(how, *words):
    """The exit status, where standard error is a pipe whose reader has gone, or is not open at all."""
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = ["sh", "-c", f'exec "$@" {how}', "sh", ROWFIT, *map(str, words)]
        return subprocess.run(command, stdout=subprocess.DEVNULL, stderr=pipe, timeout=200).returncode


@pytest.mark.parametrize("how", ["", ">&2", "2>&-", "<&- >&- 2>&-"])
def test_a_training_outlives_its_log(small, words, model, tmp_path, how):
    assert run_without_log(how, *words, "--checkpoint", tmp_path / "state", "--checkpoint-every", 0) == 0
    assert model.read_bytes() == train(small, tmp_path / "plain.rowfit")


@pytest.mark.parametrize("how", [">&2", "2>&-"])
def test_a_launched_training_outlives_its_log(mpi, small, words, model, tmp_path, how):
    assert run_without_log(how, *mpi.launch_words(2, "--retries", 0), *words, "--epochs", 300) == 0
    assert model.read_bytes() == train(small, tmp_path / "plain.rowfit", "--epochs", 300)


def test_no_process_outlives_a_killed_launch(mpi, words, tmp_path):
    with endless(mpi, words, tmp_path) as job:
        assert len(job.workers()) == 2
        assert job.end(signal.SIGKILL) == -signal.SIGKILL
        assert not job.left()


def test_a_stall_ends_every_process_and_uses_a_retry(mpi, words, tmp_path):
    with endless(mpi, words, tmp_path, "--retries", 0, "--stall-timeout", 2) as job:
        os.kill(job.workers()[-1], signal.SIGSTOP)
        assert job.end() == 1
    assert "the job stalled, and --retries 0 is used up" in job.log.read_text()


@pytest.mark.release_build
def test_a_stalled_job_starts_again(mpi, small, words, model, tmp_path):
    """Open MPI wakes a process before it ends it. The second fault keeps the job from getting on in between."""
    fault = "0:after-rename:3:stop"
    library = need(BUILD / "tests/libfaults.so")
    env = {"LD_PRELOAD": str(library), "ROWFIT_FAIL": f"{fault},0:fsync:4", "ROWFIT_FAIL_MARKS": str(tmp_path)}
    flags = ("--retries", 3, "--stall-timeout", 2, "--restart-only")
    done = mpi.launch(2, *words, "--epochs", 5, "--checkpoint-every", 0, "--json", flags=flags, env=env)
    assert (tmp_path / fault).exists() and "the job stalled; starting it again (1 of 3)" in done.err
    assert json.loads(done.out)["resumed_from"] == 3
    assert model.read_bytes() == train(small, tmp_path / "plain.rowfit", "--epochs", 5)


def test_retries_are_used_up(words, tmp_path):
    fake = Fake(tmp_path, then="exit 9")
    done = run("launch", "-n", 2, "--mpiexec", fake.path, "--retries", 2, "--", *words, status=1)
    assert fake.calls() == 3
    assert done.err.splitlines() == [
        "rowfit: warning: the job died; starting it again (1 of 2)",
        "rowfit: warning: the job died; starting it again (2 of 2)",
        "rowfit: the job died, and --retries 2 is used up; run it again to resume",
    ]


def test_bad_data_is_reported_once_and_not_retried(mpi, small, model, tmp_path):
    bad = tmp_path / "bad.tsv"
    bad.write_text(small.read_text() + "u1\ti1\tgood\n")
    words = ("train", "mf", bad, "-o", model, "-q")
    done = mpi.launch(3, *words, flags=("--retries", 2), status=3)
    assert done.err == run(*words, status=3).err
    assert done.err.count("\n") == 1 and not model.exists()


def test_an_older_model_proves_nothing(small_model, words, model, tmp_path):
    older = small_model.read_bytes()
    model.write_bytes(older)
    assert "the job died" in Fake(tmp_path).launch("-n", 2, words=words).err
    verdict = json.dumps({"status": 0, "checksum": older[-16:].hex()})
    done = Fake(tmp_path, then=f"echo '{verdict}'").launch("-n", 2, words=words)
    assert "is not the model that the job wrote" in done.err
    assert model.read_bytes() == older


def test_a_long_report_arrives_whole(openmpi, words):
    """It takes many writes, and the last messages travel beside it."""
    done = openmpi.launch(2, *words, "--epochs", 60, "-j", 1, "--json")
    assert [step["step"] for step in json.loads(done.out)["history"]] == list(range(1, 61))
    assert '"step"' not in done.err


def test_words_arrive_unchanged(mpi, small_rows, tmp_path):
    odd = """a b 'c' "d" $(touch touched) `touch touched` $HOME;*\\"""
    data, model = tmp_path / f"{odd}.txt", tmp_path / f"{odd}.rowfit"
    data.write_text("".join(f"{user}:{item}:{rating}\n" for user, item, rating in small_rows))
    flags = ("--separator", ":", "--epochs", 2)
    mpi.launch(2, "train", "mf", data, "-o", model, *flags, cwd=tmp_path)
    assert set(tmp_path.iterdir()) == {data, model}
    assert model.read_bytes() == train(data, tmp_path / "plain.rowfit", *flags)


def test_the_training_is_given_a_checkpoint_unless_it_has_one(small, words, model, tmp_path):
    fake, rest = Fake(tmp_path), [str(small), "-o", str(model)]
    fake.launch("-n", 2, words=(*words, "--separator", ":"))
    assert fake.words()[1] == ["train", "mf", "--checkpoint", f"{model}.checkpoint", *rest, "--separator=:"]
    fake.launch("-n", 2, words=(*words, "--checkpoint", "a b"))
    assert fake.words()[1] == ["train", "mf", *rest, "--checkpoint", "a b"]


def test_the_flags_for_mpich(words, tmp_path):
    fake = Fake(tmp_path)
    fake.launch("-n", 3, "--mpi-flag=-prepend-rank", "--mpi-flag", "a b", words=words, env={"UCX_TLS": "self"})
    assert fake.words()[0] == ["-prepend-rank", "a b", "-n", "3"]
    wanted = {"HYDRA_LAUNCHER": "fork", "HYDRA_IFACE": "lo", "UCX_NET_DEVICES": "lo", "UCX_TLS": "self"}
    assert wanted.items() <= fake.env().items()


@pytest.mark.parametrize(
    "version, flags, recovers", [(OPENMPI_5, (), True), (OPENMPI_5, ("--restart-only",), False), (OPENMPI_4, (), False)]
)
def test_the_flags_for_openmpi(words, tmp_path, version, flags, recovers):
    fake = Fake(tmp_path, version)
    fake.launch("-n", 3, *flags, words=words)
    given = " ".join(fake.words()[0])
    assert given.endswith(" -n 3")
    assert all(part in given for part in ("--oversubscribe", "--bind-to none", "-x ROWFIT_LAUNCHED"))
    assert ("--output :raw" in given) == (version == OPENMPI_5)
    assert ("--allow-run-as-root" in given) == (os.geteuid() == 0)
    assert ("--with-ft ulfm" in given) == ("OMPI_MCA_coll" in fake.env()) == recovers
    assert fake.env()["OMPI_MCA_btl"] == ("self,sm" if version == OPENMPI_5 else "self,vader")


def test_an_unknown_launcher_is_refused(words, tmp_path):
    fake = Fake(tmp_path, "slurm 23.02")
    assert "neither MPICH's launcher nor Open MPI's" in fake.launch("-n", 2, words=words).err
    assert fake.calls() == 0


@pytest.mark.parametrize("version, flag", [(HYDRA, "-hosts"), (OPENMPI_5, "--host")], ids=["mpich", "openmpi"])
@pytest.mark.parametrize(
    "text, dealt",
    [
        ("a.invalid\nb.invalid\n", "a.invalid:3,b.invalid:2"),
        ("a.invalid:1\r\nb.invalid:8\r\n", "a.invalid:1,b.invalid:4"),
        ("# racks\n\na.invalid slots=4 max_slots=8\nb.invalid slots=1 # old\n", "a.invalid:4,b.invalid:1"),
        ("a.invalid:2\nb.invalid:1\na.invalid:2\n", "a.invalid:4,b.invalid:1"),
    ],
    ids=["names", "colons", "slots", "repeated"],
)
def test_the_forms_of_a_host_file(words, tmp_path, version, flag, text, dealt):
    fake, hosts = Fake(tmp_path, version), tmp_path / "hosts"
    hosts.write_text(text)
    fake.launch("-n", 5, "--hostfile", hosts, words=words)
    assert fake.words()[0][-4:] == [flag, dealt, "-n", "5"]
    assert not {"HYDRA_IFACE", "OMPI_MCA_btl"} & fake.env().keys()


@pytest.mark.parametrize(
    "text, status, message",
    [
        ("a.invalid:1\n", 2, "add up to 1"),
        ("# none\n", 3, "names no host"),
        ("a.invalid:0\n", 3, "should be HOST"),
        ("a.invalid b.invalid\n", 3, "should be HOST"),
        ("-v\n", 3, "should be HOST"),
    ],
)
def test_a_bad_host_file_starts_nothing(words, tmp_path, text, status, message):
    fake, hosts = Fake(tmp_path), tmp_path / "hosts"
    hosts.write_text(text)
    assert message in fake.launch("-n", 2, "--hostfile", hosts, words=words, status=status).err
    assert fake.calls() == 0


def test_slurm_gives_the_count_and_the_hosts(words, tmp_path):
    fake, allocation = Fake(tmp_path), {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "12"}
    fake.launch(words=words, env=allocation)
    assert fake.words()[0] == ["-n", "12"] and "HYDRA_LAUNCHER" not in fake.env()
    fake.launch("-n", 4, words=words, env=allocation)
    assert fake.words()[0] == ["-n", "4"]
    fake.launch(words=words, env={"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "3"})
    assert fake.words()[0] == ["-n", "3"] and fake.env()["SLURM_OVERLAP"] == "1"
    for env in ({"SLURM_NTASKS": "12"}, {"SLURM_JOB_ID": "7"}, allocation | {"SLURM_NTASKS": "many"}):
        assert "with -n N" in fake.launch(words=words, env=env, status=2).err


@pytest.mark.parametrize("name", ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_launch_refuses_to_be_one_of_several(words, tmp_path, name):
    fake = Fake(tmp_path)
    assert "without srun or mpiexec" in fake.launch("-n", 2, words=words, env={name: "2"}, status=2).err
    assert fake.calls() == 0


def test_threads_are_divided_unless_given(mpich, words):
    words = (*words, "--epochs", 1)
    alone = report(*words)["threads"]
    assert json.loads(mpich.launch(2, *words, "--json").out)["threads"] == max(alone // 2, 1)
    assert json.loads(mpich.launch(2, *words, "--json", "-j", 3).out)["threads"] == 3


def test_memory_is_divided_unless_given(mpich, model, tmp_path):
    vast = tmp_path / "vast.npy"
    with vast.open("wb") as file:  # A hole of 4 TB, which takes no room on the disk.
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)})
        file.truncate(file.tell() + 4 * 10**12)
    words = ("train", "classifier", vast, "-o", model)

    def limit(done):
        size, unit = re.search(r"\(--max-memory\) is ([\d.]+) ([MGT])iB", done.err).groups()
        return float(size) * 1024 ** "MGT".index(unit)

    assert limit(mpich.launch(2, *words, status=3)) == pytest.approx(limit(run(*words, status=3)) / 2, rel=0.1)
    assert limit(mpich.launch(2, *words, "--max-memory", "100M", status=3)) == 100
    vast.unlink()
