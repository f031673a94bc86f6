"""The model file: open to other tools, refused when damaged, and never half written."""

import json
import os
import resource
import struct

import numpy as np
import pytest
import xxhash
from helpers import load, report, run, start, table, train, wait_until
from safetensors import safe_open
from safetensors.numpy import save_file


def test_safetensors_opens_it(small_model, small_rows):
    with safe_open(small_model, "numpy") as file:
        metadata = file.metadata()
        assert file.get_tensor("user_factors").shape == (60, 5)
    model = {"format": "rowfit", "format_version": "2", "kind": "mf", "rule": "default", "order": "grid", "seed": "0"}
    assert metadata == model | {"factors": "5", "epochs": "20", "learning_rate": "0.1", "l2": "0.06", "holdout": "0"}
    assert load(small_model)["user_ids"] == list(dict.fromkeys(user for user, _, _ in small_rows))
    data = small_model.read_bytes()
    assert data[-16:] == xxhash.xxh3_128(data[:-16]).digest()
    assert (8 + struct.unpack_from("<Q", data)[0]) % 64 == 0


def test_inspect(small_model):
    got = report("inspect", small_model)
    assert (got["kind"], got["format_version"]) == ("mf", 2)
    assert got["options"]["factors"] == 5 and got["options"]["learning_rate"] == 0.1
    assert got["tensors"]["item_factors"] == {"dtype": "F32", "shape": [40, 5]}


@pytest.mark.parametrize("name", ["item_factors", "user_biases", "item_counts"])
def test_export_loses_nothing(small_model, tmp_path, name):
    tensors = load(small_model)
    wanted = tensors[name]
    for suffix in ("npy", "txt", "csv"):
        run("export", small_model, name, "-o", tmp_path / f"out.{suffix}")
    assert np.load(tmp_path / "out.npy").dtype == wanted.dtype
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), wanted)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out.txt", wanted.dtype), wanted)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out.csv", wanted.dtype, delimiter=",", skiprows=1), wanted)
    ids = name.split("_")[0] + "_ids"
    assert [row[0] for row in table("export", small_model, name, "--ids")] == tensors[ids]
    assert run("export", small_model, ids).out.split() == tensors[ids]


def test_any_damage_is_refused(small_model, small, model):
    data = small_model.read_bytes()
    for at in [*range(12), *range(12, len(data), 97), len(data) - 1]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            model.write_bytes(damaged)
            assert str(model) in run("predict", model, small, status=3).err
    model.write_bytes(data + b"\n")
    assert "damaged" in run("inspect", model, status=3).err


def rewritten(model, change):
    """The model's bytes after `change(header, data)`, with a checksum that is right."""
    whole = model.read_bytes()
    end = 8 + struct.unpack_from("<Q", whole)[0]
    header, data = json.loads(whole[8:end]), bytearray(whole[end:-16])
    change(header, data)
    text = json.dumps(header, separators=",:").encode()
    body = struct.pack("<Q", len(text)) + text + data
    return body + xxhash.xxh3_128(body).digest()


def poke(name, form, value):
    return lambda header, data: struct.pack_into(form, data, header[name]["data_offsets"][0], value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h, _: h["__metadata__"].update(format_version="3"), "format version 3"),
        (lambda h, _: h["__metadata__"].update(momentum="0.9"), '"momentum", which needs a newer rowfit'),
        (lambda h, _: h["__metadata__"].update(kind="forest"), '"forest"'),
        (lambda h, _: h["__metadata__"].update(factors="6"), "user_factors"),
        (lambda h, _: h["__metadata__"].pop("factors"), "user_factors"),
        (lambda h, _: h.pop("item_biases"), "item_biases"),
        (lambda h, _: h["item_counts"].update(dtype="F32"), "item_counts"),
        (lambda h, _: h["mean"].update(data_offsets=[2**40, 2**40 + 4]), "mean"),
        (lambda h, _: h["user_ids.offsets"].update(shape=[2**61]), "user_ids"),
        (poke("user_ids.offsets", "<Q", 2**50), "user_ids"),
        (poke("item_factors", "<f", float("nan")), "factors"),
        (poke("scale", "<f", float("inf")), "scale"),
    ],
)
def test_an_inconsistent_model_is_refused(small_model, model, change, message):
    model.write_bytes(rewritten(small_model, lambda *_: None))
    run("inspect", model)
    model.write_bytes(rewritten(small_model, change))
    assert message in run("inspect", model, status=3).err


def test_the_wrong_kind_of_file_is_named(small, small_model, model):
    assert "not a rowfit model" in run("eval", small, small, status=3).err
    assert "is a model" in run("eval", small_model, small_model, status=3).err
    save_file({"weights": np.zeros(3)}, model)
    assert "safetensors file, but not a rowfit model" in run("inspect", model, status=3).err


def test_a_failed_write_leaves_the_earlier_model(small, model):
    before = train(small, model, "-k", 2)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert "cannot write" in run("train", "mf", small, "-o", model, status=1, preexec_fn=limit).err
    assert model.read_bytes() == before and list(model.parent.iterdir()) == [model]
    assert "No space left" in run("train", "mf", small, "-o", "/dev/full", status=1).err


def test_kill_during_a_save_leaves_the_earlier_model(small, model, tmp_path_factory):
    before = train(small, model)
    wide = tmp_path_factory.mktemp("data") / "wide.tsv"
    run("generate", "ratings", "--users", 6000, "-n", 6000, "-o", wide)

    def is_saving():
        try:
            return any(path.stat().st_size > 0 for path in model.parent.glob(".rowfit-*.tmp"))
        except FileNotFoundError:  # The check before training makes an empty one and removes it.
            return False

    with start("train", "mf", wide, "-o", model, "-k", 4096, "--epochs", 1, "-q") as process:
        wait_until(is_saving, process)
        process.kill()
    assert is_saving() and model.read_bytes() == before


@pytest.mark.parametrize("flag", ["-o", "--checkpoint"])
@pytest.mark.parametrize("where", ["missing/model", "."])
def test_an_unwritable_output_is_reported_before_reading(model, flag, where):
    done = run("train", "mf", "no-such-data", "-o", model, flag, model.parent / where, status=1)
    assert "cannot write" in done.err


def test_saving_keeps_a_link_and_a_mode(small, model, tmp_path):
    model.write_bytes(b"old")
    model.chmod(0o640)
    (tmp_path / "link").symlink_to(model)
    assert train(small, tmp_path / "link") == model.read_bytes() != b"old"
    assert os.stat(model).st_mode & 0o777 == 0o640


@pytest.mark.parametrize("flags", ["--learning-rate 5", "--rule plain --learning-rate 1 --epochs 1"])
def test_divergence_names_the_option_and_writes_nothing(small, model, flags):
    before = train(small, model)
    done = run("train", "mf", small, "-o", model, *flags.split(), status=1)
    assert "lower --learning-rate" in done.err and "nan" not in done.err and model.read_bytes() == before
