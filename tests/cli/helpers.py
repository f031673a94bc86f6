"""Running the program under test, and reading what it wrote."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from safetensors.numpy import load as load_bytes
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("ROWFIT_BUILD", "build")
ROWFIT = BUILD / "rowfit"
SHARED = ROOT.parent / "shared"
PAGE = 4096
LEAD = PAGE // 50  # A line of progress with restarts is longer than that.


def need(path):
    """The path, if it exists. Otherwise the test skips or, in CI, fails."""
    if not path.exists():
        (pytest.fail if os.environ.get("ROWFIT_REQUIRE_ALL") else pytest.skip)(f"{path} is not here")
    return path


def run(*words, status=0, stdin=b"", env=None, program=(ROWFIT,), **options):
    command = [word if isinstance(word, bytes) else str(word) for word in (*program, *words)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | (env or {}), timeout=200, **options
    )
    done.out, done.err = done.stdout.decode(), done.stderr.decode()  # All output is valid UTF-8.
    assert status in (None, done.returncode), done.err
    return done


def measured(*words):
    """The exit status, the peak in MiB, and the messages. A child starts with the peak of its parent, so a small one
    stands between."""
    script = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    done = run("-S", "-c", script, ROWFIT, *words, program=[sys.executable])
    status, kibibytes = map(int, done.out.split())
    return status, kibibytes / 1024, done.err


def peak_megabytes(*words):
    status, peak, said = measured(*words)
    assert status == 0, said
    return peak * 2**20 / 1e6


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).out)


def table(*words, **options):
    return [line.split("\t") for line in run(*words, **options).out.split("\n")[:-1]]


def train_kind(kind, data, model, *flags, **options):
    """The bytes of the model."""
    run("train", kind, data, "-o", model, "-q", *flags, **options)
    return model.read_bytes()


train = partial(train_kind, "mf")


def start(*words):
    return subprocess.Popen([ROWFIT, *map(str, words)], stderr=subprocess.PIPE, text=True)


def wait_until(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.0005)


def kill_after(step, *words):
    """Kills training once it has reported `step`, and so saved the step before. Its progress goes to a pipe of one
    page that is read no further, so training blocks within `LEAD` steps, however late the kill comes."""
    reader, writer = os.pipe()
    if fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PAGE) > PAGE:
        pytest.skip("a pipe here cannot be made small enough")
    with subprocess.Popen([ROWFIT, *map(str, words)], stderr=writer) as process, open(reader, "rb", 0) as lines:
        os.close(writer)
        steps = (int(line.split()[1].split(b"/")[0]) for line in lines if line.startswith((b"iteration", b"epoch")))
        next(number for number in steps if number >= step)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def load(model):
    """The tensors, as the safetensors package reads them, with each table of ids as a list."""
    tensors = load_file(model)
    for name in ("user_ids", "item_ids"):
        text, offsets = tensors[name + ".bytes"].tobytes(), tensors[name + ".offsets"].tolist()
        tensors[name] = [text[a:b].decode() for a, b in zip(offsets, offsets[1:], strict=False)]
    return tensors


def write_rows(path, rows):
    path.write_text("".join(f"{user}\t{item}\t{rating}\n" for user, item, rating in rows))
    return path


def learnt(model):
    """A model's tensors, without the record of how its data was read."""
    tensors = load_bytes(model if isinstance(model, bytes) else model.read_bytes())
    return {name: own.tobytes() for name, own in tensors.items() if not name.startswith(("input.", "_xxh128"))}
