"""Under `ulimit -v` and `ulimit -d`, work succeeds or says that memory is short. It never hangs."""

import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from helpers import BUILD, ROOT, ROWFIT, need, run, train_kind

pytestmark = pytest.mark.release_build  # A sanitizer maps terabytes.


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Enough for several threads to be in the BLAS at once."""
    path = tmp_path_factory.mktemp("data") / "rows.npy"
    np.save(path, np.random.default_rng(0).random((600, 400), np.float32))
    return path


def limited(flag, megabytes):
    """OpenBLAS spins where it hangs, so the limit on CPU time ends it."""
    return ("sh", "-c", f'ulimit -t 10; ulimit {flag} {megabytes << 10}; exec "$@"', "sh", ROWFIT)


@pytest.mark.parametrize(
    "flag, threads, variant", [("-v", 1, "pthread"), ("-v", 64, "pthread"), ("-d", 4, "pthread"), ("-v", 4, "openmp")]
)
def test_an_rfn_ends_at_any_limit(rows, model, flag, threads, variant):
    blas = need(Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", f"openblas-{variant}/libopenblas.so.0"))
    env, flags = {"ROWFIT_BLAS": str(blas), "OMP_NUM_THREADS": "1"}, ("-k", 100, "--epochs", 1, "-j", threads)
    expected = train_kind("rfn", rows, model, *flags, env=env)
    for megabytes in (40, 100, 150, 185, 195, 250, 320, 500, 1400):
        model.unlink(missing_ok=True)
        done = run("train", "rfn", rows, "-o", model, *flags, program=limited(flag, megabytes), env=env, status=None)
        if done.returncode == 0 or megabytes >= 500:
            assert done.returncode == 0 and model.read_bytes() == expected, (megabytes, done.err)
        else:
            assert done.returncode == 1 and "out of memory" in done.err, (megabytes, done.err)


def test_python_is_told_too():
    """There, OpenBLAS starts threads of its own as it loads."""
    script = """if True:
        import resource, numpy, rowfit
        estimator, rows = rowfit.RFN(2, epochs=1), numpy.eye(4)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)
        estimator.fit(rows)
    """
    env = {"ROWFIT_HOME": str(BUILD), "PYTHONPATH": str(ROOT / "python")}
    last = run("-c", script, program=[sys.executable], env=env, status=1).err.splitlines()[-1]
    assert last.startswith("MemoryError") and "ulimit" in last
