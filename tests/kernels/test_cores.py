"""How many cores a run may take."""

import runpy

import pytest

from simlab.kernels import cores


@pytest.mark.parametrize(("quota", "numba_threads", "expected"), [(3, 8, 3), (8, 5, 5)])
def test_the_cores_are_within_a_quota_and_numbas_limit(monkeypatch, quota, numba_threads, expected):
    monkeypatch.setattr("loky.cpu_count", lambda: quota)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", numba_threads)
    assert runpy.run_path(cores.__file__)["CORES"] == expected
