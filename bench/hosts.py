#!/usr/bin/env python3
"""Train on three simulated hosts, kill or cut off one of them, and print how each run recovered as Markdown.

It needs root. A host is a set of namespaces, with its own name, processes, shared memory and network
card. A bridge in the launcher's namespace joins the cards. The namespaces have no names, and end with
this program. The hosts share the file system, and a host that is cut off can still write to it.
"""

import argparse
import contextlib
import json
import os
import random
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import print_row

LAUNCHER, HOSTS = "head", ["node1", "node2", "node3"]
ADDRESSES = {name: f"10.0.0.{number}" for number, name in enumerate([LAUNCHER, *HOSTS], 1)}
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
STALL_SECONDS, RUN_SECONDS, LINGER_SECONDS = 3, 120, 3
FAULT_STEP = 5
SSH_FAILED = 255
MODELS = {
    "mf": "mf ratings.csv --epochs 20",
    "kmeans": "kmeans points.csv -k 200 --metric euclidean --init random --max-iter 20",
}


@dataclass(frozen=True)
class Case:
    processes: int = 6
    fault: str = ""
    host: str = ""


CASES = {
    "one-each": Case(processes=3),  # The first link then carries what rank 0 sends, and little else.
    "none": Case(),
    "kill-worker": Case(fault="kill-worker", host=HOSTS[1]),
    "kill-first": Case(fault="kill", host=HOSTS[0]),
    "kill-other": Case(fault="kill", host=HOSTS[1]),
    "cut-first": Case(fault="cut", host=HOSTS[0]),
    "cut-other": Case(fault="cut", host=HOSTS[1]),
}


@dataclass(frozen=True)
class Machine:
    holder: int  # The process that keeps its namespaces alive.

    def words(self, *command: str) -> list[str]:
        return ["nsenter", "--all", f"--target={self.holder}", *command]

    def shell(self, script: str) -> None:
        subprocess.run(self.words("sh", "-ec", script), check=True)

    def card(self, attribute: str) -> str:
        return Path(f"/proc/{self.holder}/root/sys/class/net/eth0/{attribute}").read_text().strip()

    def is_connected(self) -> bool:
        return self.card("carrier") == "1"

    def bytes_sent(self) -> int:
        return int(self.card("statistics/tx_bytes"))

    def processes(self) -> list[int]:
        """Those that were started on it, without the holder and its parent."""
        network = os.readlink(f"/proc/{self.holder}/ns/net")
        parent = int(Path(f"/proc/{self.holder}/stat").read_text().rpartition(")")[2].split()[1])
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == network and int(entry.name) not in (self.holder, parent):
                    found.append(int(entry.name))
        return found

    def kill(self) -> None:
        """Stop all before killing any, so that none reports another's death: a host that crashes cannot."""
        while victims := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for victim in victims:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(victim, number)
            time.sleep(0.01)


@contextlib.contextmanager
def boot(name: str, folder: Path) -> Iterator[Machine]:
    """The launcher shares this program's process ids, so that its agent can find the hosts."""
    (folder / name).mkdir()
    script = f"""
        hostname {name}
        mount --bind {shlex.quote(str(folder / "names"))} /etc/hosts
        mount -t sysfs sysfs /sys
        mount -t tmpfs tmpfs /dev/shm
        ip link set lo up
        echo ready
        exec env --ignore-signal=CHLD cat"""
    own_ids = [] if name == LAUNCHER else ["--pid", "--mount-proc"]
    words = ["unshare", "--net", "--uts", "--ipc", "--mount", "--fork", *own_ids, "sh", "-ec", script]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as parent:
        if not parent.stdout or not parent.stdout.readline():
            sys.exit(f"cannot make the namespaces of {name}")
        machine = Machine(int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text()))
        (folder / f"{name}.pid").write_text(str(machine.holder))
        try:
            yield machine
        finally:
            machine.kill()


@contextlib.contextmanager
def network() -> Iterator[tuple[Path, dict[str, Machine]]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hosts-")))
        lines = [f"{address} {name}\n" for name, address in ADDRESSES.items()]
        (folder / "names").write_text("".join(["127.0.0.1 localhost\n", *lines]))
        (folder / "hostfile").write_text("".join(f"{name}\n" for name in HOSTS))
        agent = shlex.join([sys.executable, str(Path(__file__).resolve()), "--agent", str(folder)])
        (folder / "ssh").write_text(f'#!/bin/sh\nexec {agent} "$@"\n')
        (folder / "ssh").chmod(0o755)
        machines = {name: stack.enter_context(boot(name, folder)) for name in ADDRESSES}
        head = machines[LAUNCHER]
        head.shell(f"ip link add name switch up type bridge; ip address add {ADDRESSES[LAUNCHER]}/24 dev switch")
        for name in HOSTS:
            head.shell(f"ip link add name {name} up master switch type veth peer eth0 netns {machines[name].holder}")
            machines[name].shell(f"ip address add {ADDRESSES[name]}/24 dev eth0; ip link set eth0 up")
        while not all(machines[name].card("operstate") == "up" for name in HOSTS):
            time.sleep(0.05)
        yield folder, machines


def act_as_ssh(folder: Path, words: list[str]) -> int:
    """As with ssh, the command gets a bare environment and outlives this process, and neither its output nor
    its end is heard of while the link is down."""
    while words[0].startswith("-"):
        del words[0]
    name = words[0]
    host = Machine(int((folder / f"{name}.pid").read_text()))
    if not host.is_connected():
        print(f"ssh: connect to host {name} port 22: No route to host", file=sys.stderr)
        return SSH_FAILED
    remote = subprocess.Popen(
        host.words("sh", "-c", " ".join(words[1:])),
        env={"PATH": PATH, "HOME": str(folder / name), "TMPDIR": str(folder / name)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert remote.stdout and remote.stderr
    streams = {remote.stdout.fileno(): sys.stdout.fileno(), remote.stderr.fileno(): sys.stderr.fileno()}
    while streams:
        for source in select.select(list(streams), [], [])[0]:
            while not host.is_connected():
                time.sleep(0.1)
            if data := os.read(source, 4096):
                os.write(streams[source], data)
            else:
                del streams[source]
    return remote.wait() if remote.wait() >= 0 else SSH_FAILED


def make_data(work: Path) -> None:
    draw = random.Random(0)
    ratings = (f"{user},{item},{draw.randint(1, 5)}" for user in range(4000) for item in draw.sample(range(2000), 50))
    points = (",".join(f"{draw.gauss(0, 1):.3f}" for _ in range(32)) for _ in range(20000))
    for name, rows in ("ratings.csv", ratings), ("points.csv", points):
        (work / name).write_text("".join(f"{row}\n" for row in rows))


@dataclass
class Outcome:
    status: int
    report: dict[str, Any]
    log: list[tuple[float, str]]  # Standard error, with the time at which each line arrived.
    seconds: float
    fault_at: float | None
    link_bytes: list[int]
    lingering: list[str]  # The hosts on which something still runs afterwards.

    def first(self, text: str) -> float | None:
        return next((when for when, line in self.log if text in line), None)


def inflict(case: Case, machines: dict[str, Machine]) -> None:
    host = machines[case.host]
    if case.fault == "cut":
        machines[LAUNCHER].shell(f"ip link set {case.host} down")
    elif case.fault == "kill":
        host.kill()
    else:
        workers = [each for each in host.processes() if Path(f"/proc/{each}/comm").read_text() == "rowfit\n"]
        os.kill(workers[0], signal.SIGKILL)


def launch(rowfit: Path, mpiexec: str, work: Path, training: list[str], case: Case) -> Outcome:
    with network() as (folder, machines):
        head, agent = machines[LAUNCHER], str(folder / "ssh")
        variables = {"PRTE_MCA_plm_ssh_agent": agent, "HYDRA_LAUNCHER": "ssh", "HYDRA_LAUNCHER_EXEC": agent}
        words = [str(rowfit), "launch", "-n", str(case.processes), "--hostfile", str(folder / "hostfile")]
        words += ["--mpiexec", mpiexec, "--stall-timeout", str(STALL_SECONDS), "--", *training]
        words += ["--json", "--checkpoint-every", "0"]
        log, fault_at, began = [], None, time.perf_counter()
        with (
            open(folder / "report", "w") as report,
            subprocess.Popen(
                head.words("env", f"--chdir={work}", *words),
                env={**os.environ, **variables, "TMPDIR": str(folder / LAUNCHER)},
                stdout=report,
                stderr=subprocess.PIPE,
                text=True,
            ) as job,
        ):
            limit = threading.Timer(RUN_SECONDS, head.kill)
            limit.start()
            ended: list[float] = []

            def finish() -> None:
                """An agent that is cut off keeps standard error open."""
                job.wait()
                ended.append(time.perf_counter() - began)
                if case.fault == "cut":
                    head.kill()

            waiter = threading.Thread(target=finish)
            waiter.start()
            try:
                for line in job.stderr or []:
                    log.append((time.perf_counter() - began, line))
                    if case.fault and fault_at is None and f" {FAULT_STEP}/" in line:
                        inflict(case, machines)
                        fault_at = time.perf_counter() - began
                waiter.join()
            finally:
                limit.cancel()
                job.kill()
        deadline = time.perf_counter() + LINGER_SECONDS
        while (lingering := [name for name in HOSTS if machines[name].processes()]) and time.perf_counter() < deadline:
            time.sleep(0.1)
        link_bytes = [machines[name].bytes_sent() for name in HOSTS]
        found = json.loads((folder / "report").read_text() or "{}")
        return Outcome(job.returncode, found, log, ended[0], fault_at, link_bytes, lingering)


def recovery(outcome: Outcome) -> str:
    signs = {
        "going on with ": "in place",
        "the job died;": "relaunch (died)",
        "the job stalled;": "relaunch (stalled)",
        "does not answer": "host dropped",
    }
    steps = [
        f"{name} at {when - (outcome.fault_at or 0):.1f} s"
        for when, line in outcome.log
        for sign, name in signs.items()
        if sign in line
    ]
    return ", ".join(steps)


def counted_bytes(outcome: Outcome) -> int:
    return sum(step.get("bytes_sent", 0) for step in outcome.report.get("history", []))


def verdict(case: Case, outcome: Outcome, is_same: bool) -> str:
    if outcome.status != 0:
        return f"exit {outcome.status}"
    if not is_same:
        return "another model"
    if bool(case.fault) != bool(recovery(outcome)):
        return "the fault had no effect" if case.fault else "recovered from no fault"
    # Over shared memory, a link would carry a few kilobytes. A host's two ranks exchange some bytes with each other.
    if not case.fault and not 0 < counted_bytes(outcome) / 2 < min(outcome.link_bytes):
        return "the traffic missed the links"
    return "ok"


def main() -> int:
    if sys.argv[1:2] == ["--agent"]:
        return act_as_ssh(Path(sys.argv[2]), sys.argv[3:])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rowfit", type=Path, required=True)
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the data, the models and the logs")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    flags = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("making namespaces needs root")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rowfit, work = flags.rowfit.resolve(), flags.work.resolve()
    mpiexec = os.path.abspath(flags.mpiexec) if "/" in flags.mpiexec else flags.mpiexec
    work.mkdir(parents=True, exist_ok=True)
    make_data(work)
    titles = ["Model", "Case", "Result", "Recovery, from the fault", "Seconds", "Rank 0's bytes_sent, MB"]
    titles += ["Sent on each link, MB", "Processes left on"]
    print_row(*titles)
    print_row(*["---"] * len(titles))
    failures = 0
    for model in flags.models:
        training = ["train", *MODELS[model].split(), "--threads", "1", "-o"]
        plain, launched = work / "plain.rowfit", work / "launched.rowfit"
        subprocess.run([rowfit, *training, plain, "--quiet"], cwd=work, stdout=subprocess.DEVNULL, check=True)
        for name in flags.cases:
            for stale in work.glob(f"{launched.name}*"):
                stale.unlink()
            case = CASES[name]
            outcome = launch(rowfit, mpiexec, work, [*training, launched.name], case)
            (work / f"{model}-{name}.log").write_text("".join(f"{when:7.2f} {line}" for when, line in outcome.log))
            result = verdict(case, outcome, launched.exists() and launched.read_bytes() == plain.read_bytes())
            failures += result != "ok"
            traffic = [f"{counted_bytes(outcome) / 1e6:.2f}", ", ".join(f"{n / 1e6:.2f}" for n in outcome.link_bytes)]
            cells = [recovery(outcome), f"{outcome.seconds:.1f}", *(["", ""] if case.fault else traffic)]
            print_row(model, name, result, *cells, ", ".join(outcome.lingering))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
