"""The tests that need a GPU skip only where there is none."""

from types import SimpleNamespace

import pytest
from networks import excuse_of

NO_DRIVER = "rowfit: cannot use GPU 0: CUDA: no NVIDIA driver is installed"
NO_MODULE = "rowfit: cannot use a GPU: the CUDA module does not load (undefined symbol: cublasCreate_v2)"


def test_an_absent_driver_or_module_is_an_excuse():
    assert excuse_of(SimpleNamespace(returncode=1, err=NO_DRIVER), has_module=True) == NO_DRIVER
    assert excuse_of(SimpleNamespace(returncode=1, err=NO_MODULE), has_module=False) == NO_MODULE


@pytest.mark.parametrize(
    "status, err", [(-11, ""), (-11, NO_DRIVER), (1, NO_MODULE), (1, "CUDA: an illegal memory access was encountered")]
)
def test_nothing_else_is(status, err):
    with pytest.raises(AssertionError):
        excuse_of(SimpleNamespace(returncode=status, err=err), has_module=True)
