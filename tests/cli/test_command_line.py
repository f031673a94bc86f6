"""Usage, help, progress, and the text that commands print."""

import contextlib
import csv
import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from helpers import BUILD, ROOT, ROWFIT, report, run, table, train, write_rows

COMMANDS = [
    "",
    "train",
    "train mf",
    "train kmeans",
    "predict",
    "transform",
    "eval",
    "recommend",
    "inspect",
    "export",
    "generate",
    "generate ratings",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_starts_with_an_example(command):
    assert run(*command.split(), "--help").out.startswith(f"Example: rowfit {command}")


def test_the_help_of_embed_has_no_flags_of_ratings():
    text = run("embed", "--help").out
    assert "--text-column" in text and "--layout" not in text and "--event-weights" not in text


def test_help_shows_defaults_and_version():
    assert re.search(r"--seed N .*\(default: 0\)", run("train", "mf", "-h").out)
    assert re.fullmatch(r"rowfit \d+\.\d+\.\d+\n", run("--version").out)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "expected a COMMAND"),
        ("train forest", "rfn), not forest"),
        ("train mf DATA", "-o MODEL"),
        ("train mf -o MODEL", "too few arguments"),
        ("train mf DATA -o MODEL --factors 0", "--factors must be between 1 and 4096, not 0"),
        ("train mf DATA -o MODEL -k -1", "--factors must be between"),
        ("train mf DATA -o MODEL -k 2.5", "whole number"),
        ("train mf DATA -o MODEL --l2 nan", "--l2 must be"),
        ("train mf DATA -o MODEL --seed -1", "--seed must be"),
        ("train mf DATA -o MODEL --rule odd", "default or plain"),
        ("train mf DATA -o MODEL --rule plain --l2 1", "no penalty"),
        ("train mf DATA -o MODEL --holdout 1e-9", "takes none"),
        ("train mf DATA -o MODEL --max-memory lots", "512M"),
        ("train mf DATA -o MODEL --separator abc", "separator"),
        ("train mf DATA -o MODEL --epoch 3", "unknown option --epoch"),
        ("train mf DATA -o MODEL --epochs", "needs a value"),
        ("train mf DATA -o MODEL --json=1", "takes no value"),
        ("train mf DATA -o DATA", "is an input"),
        ("generate ratings --users 10 --items 2 -n 21", "--ratings must be"),
    ],
)
def test_bad_usage(small, model, words, message):
    words = [{"DATA": small, "MODEL": model}.get(word, word) for word in words.split()]
    assert message in run(*words, status=2).err


def test_a_missing_file_is_named(model):
    assert "no-such-file: cannot open" in run("train", "mf", "no-such-file", "-o", model, status=3).err


@pytest.mark.parametrize("kind", ["classifier", "kmeans", "tagger"])
def test_a_text_in_place_of_a_file_gets_a_hint(kind, model, tmp_path):
    lines = "lost O\ncard B-X\n\n" if kind == "tagger" else "__label__a lost card\n__label__b new pin\n"
    (tmp_path / "data.txt").write_text(lines * 10)
    run("train", kind, tmp_path / "data.txt", "-o", model, *(("-k", 2) if kind == "kmeans" else ()))
    for text in ("I lost my card", "I lost my card. " * 40):
        assert run("predict", model, text, status=3).err.endswith("echo TEXT | rowfit predict MODEL -\n")
    assert run("predict", model, "-", stdin=b"I lost my card\n").out


def test_a_model_of_ratings_gets_no_hint_about_text(small_model):
    assert "echo" not in run("predict", small_model, "no-such-file", status=3).err


def test_max_memory_refuses_with_the_figure(large, model):
    words = ("train", "mf", large, "-o", model, "--max-memory")
    assert re.search(r"ratings needs at least [\d.]+ MiB.* 2.0 MiB", run(*words, "2M", status=3).err)
    assert re.search(r"training needs at least 3\d\d.\d MiB", run(*words, "0.1GiB", "-k", 4096, status=3).err)


def test_train_reports(small, model):
    done = run("train", "mf", small, "-o", model, "--epochs", 3, "--holdout", 0.2, "--json")
    got = json.loads(done.out)
    assert [got[key] for key in ("kind", "steps", "resumed_from", "processes", "recoveries")] == ["mf", 3, 0, 1, 0]
    assert got["load_seconds"] > 0 and got["train_seconds"] > sum(step["seconds"] for step in got["history"])
    assert len(re.findall(r"^epoch \d/3 .*valid_rmse", done.err, re.MULTILINE)) == 3
    assert "rating = column 3" in done.err
    quiet = run("train", "mf", small, "-o", model, "-q")
    assert quiet.out == quiet.err == ""


def test_progress_shows_counts_in_full(model, tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(1_000_001, dtype=np.float32)[:, None])
    words = ("-k", 2, "--metric", "euclidean", "--max-iter", 1)
    assert " moved 1000001 " in run("train", "kmeans", tmp_path / "rows.npy", "-o", model, *words).err


def test_a_terminal_gets_a_bar(small, model):
    ours, theirs = pty.openpty()
    subprocess.run(
        [ROWFIT, "train", "mf", small, "-o", model], stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert re.search(rb"\repoch 20/20 \[#{20}\] 0:00 left  train_rmse", shown)


def test_generated_ratings(tmp_path):
    words = ("generate", "ratings", "--users", 50, "--items", 20, "-n", 999)
    rows = table(*words)
    assert len({(user, item) for user, item, _ in rows}) == len(rows) == 999
    assert {float(rating) for _, _, rating in rows} <= {half / 2 for half in range(1, 11)}
    assert table(*words) == rows != table(*words, "--seed", 1)
    run(*words, "-o", tmp_path / "r.csv")
    assert report("inspect", tmp_path / "r.csv")["users"] == 50


def unescape(text):
    return re.sub(rb"\\x(..)", lambda match: bytes([int(match[1], 16)]), text.encode())


def test_ids_stay_text_and_can_be_recovered(small_model, tmp_path):
    ids = [
        b"a\tb",
        b"\x1b[2J",
        b"\xff\xfe",
        b"back\\x41",
        b'say "hi", ok',
        b"=1+1",
        b"-2+3",
        b"@x",
        b"-7",
        "\x7f\x9b2J\xa0.".encode(),
        "é".encode(),
    ]
    data = b"user,item,rating\n" + b"".join(b'"' + id.replace(b'"', b'""') + b'",i1,3\n' for id in ids)
    words = ("predict", small_model, "-")
    assert [unescape(row[0]) for row in table(*words, stdin=data)] == ids
    assert not re.search("[\x00-\x08\x0b-\x1f]", run(*words, stdin=data).out)
    lines = run(*words, "--json", stdin=data).out
    assert [json.loads(line)["user"] for line in lines.splitlines()] == [
        id.decode(errors="backslashreplace") for id in ids
    ]
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", lines)
    run(*words, "-o", tmp_path / "out.csv", stdin=data)
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        cells = [row["user"] for row in csv.DictReader(file)]
    assert [unescape(cell) for cell in cells] == ids
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-7"]


def test_a_failed_run_keeps_an_earlier_output(small_model, tmp_path):
    output = tmp_path / "out.tsv"
    output.write_text("earlier")
    run("predict", small_model, "-", "-o", output, stdin=b"u1,i1,3\n" * 90_000 + b"u1\n", status=3)
    assert output.read_text() == "earlier" and list(tmp_path.iterdir()) == [output]


def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(small_model, large):
    words = [ROWFIT, "predict", small_model, large]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert "No space left" in run(*words[1:], "-o", "/dev/full", status=1).err


def test_the_example_writes_the_command_lines_model(model, tmp_path):
    printed = run(tmp_path / "example", program=[BUILD / "example_recommend"]).out
    assert "1 may like rooibos" in printed and "4 may like" in printed
    items = ["sencha", "assam", "oolong", "sencha", "assam", "rooibos", "sencha", "rooibos"]
    data = write_rows(tmp_path / "data", zip("11122233", items, [5, 2, 4.5, 2, 5, 4, 5, 1.5], strict=True))
    assert (tmp_path / "example").read_bytes() == train(data, model, "-k", 4)


def test_the_example_finds_its_topics():
    lines = run(program=[BUILD / "example_topics"]).out.splitlines()
    topics = [sorted(line.split()[2:]) for line in lines[:2]]
    assert sorted(topics) == [["paper", "printer"], ["password", "reset"]]
    assert topics[int(lines[2][-1])] == ["password", "reset"]


@pytest.mark.release_build
@pytest.mark.parametrize(("library", "flag"), [("librowfit.so", "-D"), ("librowfit.a", "-g")])
def test_the_libraries_export_the_public_api_alone(library, flag):
    def symbols(which):
        lines = run(flag, which, BUILD / library, program=["nm"]).out.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines if " " in line}

    headers = "".join(path.read_text() for path in (ROOT / "include/rowfit").iterdir())
    assert symbols("--defined-only") == set(re.findall(r"ROWFIT_API [^(;]*?(rowfit_\w+)\(", headers))
    assert not symbols("--undefined-only") & {"exit", "abort", "printf", "fprintf", "puts", "__assert_fail"}


def test_redirections_damage_no_file(small, small_model, tmp_path):
    data, log = tmp_path / "data", tmp_path / "log"
    data.write_bytes(small.read_bytes() + b"nobody\ti1\t3\n")
    log.write_text("earlier\n")
    wanted = run("predict", small_model, data).out

    def shell(line, status=0):
        run("-c", line, ROWFIT, small_model, data, log, program=["sh"], status=status)

    shell('"$0" train mf - -o "$2" < "$2"', status=2)
    shell('"$0" predict "$1" "$2" -o /dev/stdout >> "$3"')
    assert log.read_text() == "earlier\n" + wanted
    shell('"$0" predict "$1" "$2" -o "$3" 2>&-')
    assert log.read_text() == wanted
