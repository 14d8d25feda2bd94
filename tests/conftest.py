import gc
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from fastembed import KeyedVectors, simd_level
from fastembed._native.simd import supported_levels

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every library that the tests import


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    assert not [each for each in threading.enumerate() if each.name.startswith("fastembed")]


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("FASTEMBED_DATA"):
        pytest.skip("FASTEMBED_DATA is not set")
    return Path(os.environ["FASTEMBED_DATA"])


@pytest.fixture(scope="session")
def gensim():
    return pytest.importorskip("gensim")


@pytest.fixture
def wv():
    vectors = KeyedVectors(17)
    keys = [f"w{i}" for i in range(200)]
    vectors.add_vectors(keys, np.random.default_rng(0).normal(size=(200, 17)))
    return vectors


@pytest.fixture(params=supported_levels())
def level(request, monkeypatch):
    monkeypatch.setenv("FASTEMBED_SIMD", request.param)
    assert simd_level() == request.param
