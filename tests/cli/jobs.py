"""Running the program under each MPI, on shared memory and the loopback interface alone."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from helpers import BUILD, ROWFIT, need, run


@dataclass
class Mpi:
    name: str
    mpiexec: Path
    flags: tuple
    env: dict

    def require(self):
        need(self.mpiexec)
        need(BUILD / f"librowfit-{self.name}.so")
        return self

    def launch_words(self, processes, *flags):
        """The words before `train`."""
        return ("launch", "-n", processes, "--mpiexec", self.mpiexec, *flags, "--")

    def launch(self, processes, *words, flags=("--retries", 0), **options):
        return run(*self.launch_words(processes, *flags), *words, **options)

    def plain(self, processes, *words, program=ROWFIT, env=None, **options):
        """Without `rowfit launch`."""
        command = (self.mpiexec, *self.flags, "-n", processes, program)
        return run(*words, program=command, env=self.env | (env or {}), **options)


MPICH = Mpi(
    "mpich",
    Path(shutil.which("mpiexec.mpich") or shutil.which("mpiexec.hydra") or "mpiexec.mpich"),
    ("-launcher", "fork", "-iface", "lo"),
    {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo"},
)
OPENMPI = Mpi(
    "openmpi",
    Path(os.environ.get("ROWFIT_OPENMPI", "$ROWFIT_OPENMPI")) / "bin/mpiexec",
    ("--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--with-ft", "ulfm"),
    {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_MEM_EVENTS": "no"},
)
