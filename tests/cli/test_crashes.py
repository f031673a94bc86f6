"""Files that are inconsistent or too new, runs that share a file, and outputs that fail."""

import json
import os
import resource
import signal
import struct
import subprocess

import pytest
from helpers import ROOT, ROWFIT, run, start, train
from perceptrons import write
from test_going_on import BASES
from test_model_file import rewritten
from test_released import TRAININGS
from test_released_version_2 import CASES

RELEASED = ROOT / "tests/cli/released"
RESUMPTIONS = TRAININGS | {
    "classifier-1": ("__label__a red tea\n__label__b blue tea\n", ("classifier", "--epochs", 500)),
    "tagger-1": ("New B-X\nYork I-X\nis O\n", ("tagger", "--epochs", 500)),
    "rfn-1": ("0,0\n0,0\n0,0\n4,8\n", ("rfn", "-k", 2)),
}
RESUMPTIONS |= {
    f"{name}-from-1": (spell(new), (name.split("-")[0], "--from", RELEASED / f"{name}-base-1.rowfit", "--epochs", 200))
    for name, (spell, _, new, _) in BASES.items()
}
RESUMPTIONS |= {f"{name}-2": (data, words.split()) for name, (data, words, _, _) in CASES.items()}
FILES = sorted(RELEASED.iterdir())
INDICES = ("offsets", "_starts", "_features", "feature_values", "columns", "label_numbers", "layout", "labels")


@pytest.fixture
def opened(tmp_path, model):
    """Opens a released file after a change, as its kind is opened, and returns the message."""

    def attempt(path, change, status=3):
        changed = write(tmp_path / "changed", rewritten(path, change))
        if path.suffix != ".checkpoint":
            return run("inspect", changed, status=status).err
        text, flags = RESUMPTIONS[path.stem]
        return run("train", *flags, "-", "-o", model, "--checkpoint", changed, stdin=text.encode(), status=status).err

    return attempt


def tensors_of(path):
    whole = path.read_bytes()
    header = json.loads(whole[8 : 8 + struct.unpack_from("<Q", whole)[0]])
    return {name: about for name, about in header.items() if name not in ("__metadata__", "_xxh128")}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_newer_format_is_refused_by_name(opened, path):
    message = opened(path, lambda header, _: header["__metadata__"].update(format_version="3"))
    assert "format version 3 and needs a newer rowfit" in message


def shorten(name):
    """The tensor loses its last row, and is whole in itself."""

    def change(header, _):
        shape, offsets = header[name]["shape"], header[name]["data_offsets"]
        offsets[1] -= (offsets[1] - offsets[0]) // shape[0]
        shape[0] -= 1

    return change


def shift(name):
    """The tensor keeps its size, and takes in a part of the next."""
    return lambda header, _: header[name].update(data_offsets=[at + 4 for at in header[name]["data_offsets"]])


def overshoot(name):
    """Its first number is far too great."""
    return lambda header, data: struct.pack_into("<I", data, header[name]["data_offsets"][0], 2**31)


def changes_to(path):
    for name, about in tensors_of(path).items():
        if about["shape"][0] > 0 and name != "blank_lines":  # There may be any number of those.
            yield from (
                (name, make(name)) for make in [shorten] + [overshoot] * (name.endswith(INDICES) or name == "ids")
            )
    yield "overlap", shift(next(name for name, about in tensors_of(path).items() if about["data_offsets"][0] == 0))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_inconsistent_tensor_is_refused(opened, path):
    opened(path, lambda *_: None, status=0)
    for name, change in changes_to(path):
        assert "is damaged" in opened(path, change, status=None), name


def test_a_run_leaves_the_checkpoint_of_another(small, model, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    theirs = (RELEASED / "mf-1.checkpoint").read_bytes()
    # A line for each epoch fills the pipe, which holds the run between its start and its end.
    flags = ("-k", 1, "--epochs", 5000, "--checkpoint", checkpoint, "--checkpoint-every", 10**9)
    with start("train", "mf", small, "-o", model, *flags) as process:
        assert any(line.startswith("epoch") for line in process.stderr)
        checkpoint.write_bytes(theirs)
        assert len(process.stderr.read()) > 2 << 16
    assert process.returncode == 0 and checkpoint.read_bytes() == theirs


def test_runs_that_share_their_files_leave_one_whole_model(small, model, tmp_path):
    plain = {seed: train(small, tmp_path / "plain", "--seed", seed, "--epochs", 8) for seed in range(3)}
    shared = ("--epochs", 8, "-o", model, "--checkpoint", tmp_path / "checkpoint", "--checkpoint-every", 0, "-q")
    for process in [start("train", "mf", small, "--seed", seed, *shared) for seed in plain]:
        message = process.communicate()[1]
        assert process.returncode == 0 or "another run is using it" in message
    assert model.read_bytes() in plain.values() and not list(tmp_path.glob(".rowfit-*"))


@pytest.mark.parametrize("name", ["checkpoint", "link"])
def test_a_checkpoint_has_one_owner_at_a_time(small, model, tmp_path, name):
    (tmp_path / "link").symlink_to("checkpoint")
    words = ("train", "mf", small, "-k", 1, "--epochs", 5000, "--checkpoint-every", 10**9, "-o", model, "--checkpoint")
    with start(*words, tmp_path / "checkpoint") as process:  # Its progress fills the pipe, which holds it.
        assert any(line.startswith("epoch") for line in process.stderr)
        assert "another run is using it" in run(*words, tmp_path / name, status=1).err
        process.kill()
    run(*words, tmp_path / name, "-q", "--checkpoint-every", 0, "--epochs", 3)
    assert {path.name for path in tmp_path.iterdir()} == {"link", model.name}


def test_training_outlives_a_checkpoint_that_cannot_be_written(small, model, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    words = ("train", "mf", small, "-q", "-o", "-", "--checkpoint", tmp_path / "checkpoint", "--checkpoint-every", 0)
    done = subprocess.run([ROWFIT, *map(str, words)], capture_output=True, preexec_fn=limit, check=True)
    assert done.stdout == train(small, model) and done.stderr.count(b"cannot write") == 1


INPUTS = {
    "RATINGS": "ann,tea,1\n",
    "POINTS": "width,height\n8,9\n1,1\n",
    "TEXT": "__label__a red tea\n__label__b blue tea\n",
    "CONLL": RESUMPTIONS["tagger-1"][0],
    "ROWS": RESUMPTIONS["rfn-1"][0],
    "VECTORS": "tea 1 2\n",
}
WRITERS = [
    "train mf RATINGS",
    "train kmeans POINTS -k 1",
    "train classifier TEXT",
    "train tagger CONLL",
    "train rfn ROWS -k 1 --epochs 1",
    "predict mf-1 RATINGS",
    "predict kmeans-dense-1 POINTS",
    "predict classifier-1 TEXT",
    "predict tagger-1 CONLL",
    "transform kmeans-dense-1 POINTS",
    "transform rfn-1 ROWS",
    "recommend mf-1 RATINGS",
    "similar mf-1 --all",
    "biclusters rfn-1 ROWS",
    "embed VECTORS TEXT --slots 2",
    "export mf-1 item_factors",
    "export mf-1 item_ids",
    "export POINTS",
    "generate ratings -n 2000",
    "generate biclusters",
]
PRINTERS = [
    "eval mf-1 RATINGS",
    "inspect mf-1",
    "inspect RATINGS --json",
    "completion bash",
    "train --help",
    "--version",
]


@pytest.fixture
def words_of(tmp_path):
    paths = {name: write(tmp_path / name, text) for name, text in INPUTS.items()}
    paths |= {path.stem: path for path in RELEASED.glob("*.rowfit")}
    return lambda command: [str(paths.get(word, word)) for word in command.split()]


def run_into(file, words):
    return subprocess.run([ROWFIT, *words], stdout=file, stderr=subprocess.PIPE, text=True, timeout=200)


@pytest.mark.parametrize("command", [each + " -q -o -" for each in WRITERS] + PRINTERS)
def test_a_full_disk_is_an_error_and_a_closed_pipe_is_not(words_of, command):
    with open("/dev/full", "wb") as full:
        done = run_into(full, words_of(command))
    assert done.returncode == 1 and "cannot write" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = run_into(pipe, words_of(command))
    assert done.returncode == -signal.SIGPIPE
    assert not [line for line in done.stderr.splitlines() if not line.startswith("rowfit: warning")]


@pytest.mark.parametrize("suffix", ["npy", "npz", "mtx", "svm", "csv"])
def test_a_full_disk_in_each_format(words_of, suffix, tmp_path):
    (output := tmp_path / f"full.{suffix}").symlink_to("/dev/full")
    assert "No space left" in run(*words_of("export POINTS -o"), output, status=1).err


def test_manual_pages_on_a_full_disk(tmp_path):
    (tmp_path / "rowfit.1").symlink_to("/dev/full")
    assert "cannot write" in run("manual", tmp_path, status=1).err
