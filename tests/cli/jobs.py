"""Running the program under each MPI, on shared memory and the loopback interface alone."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from helpers import BUILD, ROWFIT, need, run

if ROWFIT.exists() and b"__asan_init" in ROWFIT.read_bytes():
    # AddressSanitizer calls dlopen() on the program's behalf, and so without the program's own search path.
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [str(BUILD), os.environ.get("LD_LIBRARY_PATH")]))
    # hwloc's PCI plug-in leaks, and is unloaded before a suppression could name it.
    os.environ["HWLOC_COMPONENTS"] = "-pci"


def run_job(*words, **options):
    """Leaves out the warning that Open MPI's libevent gives now and then, about a socket that is already closed."""
    done = run(*words, **options)
    done.err = re.sub(r"(?m)^\[warn\] Epoll .*: Bad file descriptor\n", "", done.err)
    return done


@dataclass
class Mpi:
    name: str
    mpiexec: Path
    flags: tuple
    env: dict
    known_leaks: dict  # More of the environment, which `rowfit launch` does not set by itself.

    def require(self):
        need(self.mpiexec)
        need(BUILD / f"librowfit-{self.name}.so")
        return self

    def launch_words(self, processes, *flags):
        """The words before `train`."""
        return ("launch", "-n", processes, "--mpiexec", self.mpiexec, *flags, "--")

    def launch(self, processes, *words, flags=("--retries", 0), env=None, **options):
        return run_job(*self.launch_words(processes, *flags), *words, env=self.known_leaks | (env or {}), **options)

    def plain(self, processes, *words, program=ROWFIT, env=None, **options):
        """Without `rowfit launch`."""
        command = (self.mpiexec, *self.flags, "-n", processes, program)
        return run_job(*words, program=command, env=self.env | self.known_leaks | (env or {}), **options)


MPICH = Mpi(
    "mpich",
    Path(shutil.which("mpiexec.mpich") or shutil.which("mpiexec.hydra") or "mpiexec.mpich"),
    ("-launcher", "fork", "-iface", "lo"),
    {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo"},
    {},
)
OPENMPI = Mpi(
    "openmpi",
    Path(os.environ.get("ROWFIT_OPENMPI", "$ROWFIT_OPENMPI")) / "bin/mpiexec",
    ("--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--with-ft", "ulfm"),
    {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_MEM_EVENTS": "no"},
    {"LSAN_OPTIONS": f"suppressions={Path(__file__).with_name('openmpi.supp')}:print_suppressions=0"},
)

# k-means says how far a step has come once it has taken a second.
SLOW_PROGRESS = re.compile(r"(tree|k-means\+\+): \d+ of \d+ centroids")


def messages(done):
    """The lines of standard error, in any order, without their times or those that only a slow run prints."""
    lines = re.sub(r"[\d.]+ m?s\b", "TIME", done.err).splitlines()
    return sorted(line for line in lines if not SLOW_PROGRESS.fullmatch(line))


def outcome(start, model, *words):
    """What a training leaves that may not depend on its processes. `start` is `run`, or a job's like of it."""
    model.unlink(missing_ok=True)
    done = start("train", *words, "-o", model, "--json")
    summary = json.loads(done.out)
    steps = [{name: step[name] for name in step.keys() - {"seconds", "bytes_sent"}} for step in summary["history"]]
    said = [line for line in messages(done) if "have work for only" not in line]
    return summary["processes"], {"model": model.read_bytes(), "steps": steps, "nmi": summary.get("nmi"), "said": said}


def assert_as_plain(mpi, counts, model, *words, threads=1):
    """Jobs of these sizes give the plain run's bytes, metrics and messages, which are returned."""
    _, plain = outcome(run, model, *words, "-j", 1)
    for count in counts:
        processes, together = outcome(partial(mpi.plain, count), model, *words, "-j", threads)
        assert processes == count
        for part in plain:
            same = together[part] == plain[part]  # Without pytest's slow comparison of a model's bytes.
            assert same, f"with {count} processes, {part} is {together[part]!r:.2000}, not {plain[part]!r:.2000}"
    return plain
