#!/usr/bin/env python3
"""Check and time rowfit on a GPU, and write a report in Markdown. The status is 1 if a check failed."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMAGES = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz")
SHOWN_LINES = 25  # Of a check that failed.
# The back end checks every status itself, and NVIDIA's libraries make calls that are meant to fail.
SANITIZER_FLAGS = ["--error-exitcode", "99", "--report-api-errors", "no"]
# Our kernels whose threads share memory.
RACE_FLAGS = ["--tool", "racecheck", "--kernel-name", "regex=_bands|add_measures|factor_tiles|_slices"]

Command = list[object]


def environment(build: Path) -> dict[str, str]:
    """NVIDIA's libraries may be a toolkit's, or those that came with PyTorch."""
    wheels = find_spec("nvidia")
    folders = [os.environ.get("LD_LIBRARY_PATH"), str(build)]
    folders += [f"{folder}/cu13/lib" for folder in (wheels and wheels.submodule_search_locations) or []]
    return os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, [*folders, "/usr/local/cuda/lib64"]))}


def checks(args: argparse.Namespace) -> Iterator[tuple[str, Command | str]]:
    """Each is a name, and a command or the reason why it cannot run."""
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    excuse = "it needs a GPU" if args.device == "cpu" else "" if sanitizer else "compute-sanitizer is not installed"
    conformance = [args.build / "tests/test_ops", args.device]
    cases, target = [sys.executable, ROOT / "tests/gpu/run_cases.py"], [args.build / "rowfit", args.device]
    lacks_golden = "" if args.golden.is_dir() else "their files are not here"
    for suffix, wrapper, why_not in ("", [], ""), (", under memcheck", [sanitizer, *SANITIZER_FLAGS], excuse):
        yield f"The conformance suite{suffix}", why_not or [*wrapper, *conformance]
        yield f"The formulas in double precision{suffix}", why_not or [*cases, "formulas", *target, *wrapper]
        yield f"librfn's golden cases{suffix}", why_not or lacks_golden or [*cases, args.golden, *target, *wrapper]
        yield f"k-means against the CPU{suffix}", why_not or [*cases, "kmeans", *target, *wrapper]
    yield "The conformance suite, under racecheck", excuse or [sanitizer, *SANITIZER_FLAGS, *RACE_FLAGS, *conformance]


def attempt(command: Command, args: argparse.Namespace, work: str) -> tuple[str, str]:
    """Returns the outcome and the output. A command that hangs is ended, with its children."""
    began, words = time.perf_counter(), [str(word) for word in command]
    with subprocess.Popen(
        words, cwd=work, env=environment(args.build), start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
    ) as child:  # fmt: skip
        try:
            child.communicate(timeout=args.timeout)
        except subprocess.TimeoutExpired:
            pass
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
        output, _ = child.communicate()
    outcome = "passed" if child.returncode == 0 else f"**failed** with status {child.returncode}"
    return f"{outcome} in {time.perf_counter() - began:.0f} s", output.rstrip()


def report(args: argparse.Namespace, work: str) -> Iterator[str]:
    version = subprocess.run([args.build / "rowfit", "--version"], capture_output=True, text=True, check=True).stdout
    yield f"# GPU check of {version.strip()}, on the device {args.device}\n"
    for name, command in checks(args):
        outcome, output = (f"not run: {command}", "") if isinstance(command, str) else attempt(command, args, work)
        yield f"- {name}: {outcome}"
        if "**failed**" in outcome:
            yield "\n".join(["\n```text", *output.splitlines()[-SHOWN_LINES:], "```\n"])
    flags = ["--build", args.build, "--work", work, "--images", args.images, "--device", args.device]
    for name, script in ("an RFN", "gpu.py"), ("k-means", "gpu_kmeans.py"):
        outcome, output = attempt([sys.executable, ROOT / "bench" / script, *flags, "--rows", args.rows], args, work)
        yield f"\nThe timings of {name}: {outcome}\n\n{output}"


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or cpu to rehearse")
    parser.add_argument(
        "--rows", type=int, default=10_000, help="images to time; other rows have 10 or 100 times as many"
    )
    parser.add_argument("--timeout", type=float, default=300, help="the most seconds for one check")
    parser.add_argument("--build", type=path, default=ROOT / "build", help="the report is gpu-report.md there")
    parser.add_argument("--golden", type=path, default=ROOT.parent / "shared/data/rfn-golden")
    parser.add_argument("--images", type=path, default=IMAGES)
    args = parser.parse_args()
    written = args.build / "gpu-report.md"
    with tempfile.TemporaryDirectory() as work, written.open("w") as file:
        for text in report(args, work):
            print(text, flush=True)
            print(text, file=file, flush=True)
    print(f"\nThe report is {written}.")
    sys.exit("**failed**" in written.read_text())


if __name__ == "__main__":
    main()
