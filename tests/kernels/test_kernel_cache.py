"""Where compiled kernels are kept, and whose they are."""

import gc
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import simlab
from simlab.kernels import jit, residuals

SUM = """
import logging, numpy as np
from simlab.kernels.residuals import bartlett
logging.basicConfig(level="INFO")
bartlett(out := np.empty(1), np.array([[3.0, 4.0]]), 0)
assert out == 5
"""


def test_nothing_is_kept_in_the_packages_folder(monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    folder = Path(jit._Cache(residuals.bartlett.__wrapped__).cache_path)
    assert not folder.is_relative_to(Path(simlab.__file__).parent)


def test_compiling_leaves_the_garbage_collector_on_even_if_it_fails():
    def unknown(n: int) -> None:
        n.no_such_attribute()

    with pytest.raises(Exception, match="no_such_attribute"):
        jit.kernel(unknown)(1)
    assert gc.isenabled()


@pytest.mark.exhaustive
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_another_cpus_code_is_never_run(tmp_path):
    def compiles(**cpu):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | cpu
        done = subprocess.run([sys.executable, "-c", SUM], env=env, capture_output=True, check=True)
        return b"Compiling" in done.stderr

    older = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": ""}
    assert compiles()
    assert compiles(**older)
    ours, theirs = sorted(tmp_path.rglob("*.nbc"))
    theirs.write_bytes(ours.read_bytes())  # as when two machines save at once
    assert compiles(**older)
    assert not compiles(**older)
