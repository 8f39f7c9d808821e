import importlib
import os
import sys

import numba
import pytest

from microgrid.simulator import jit

PARTS = """
from typing import NamedTuple
import numpy as np
from microgrid.simulator.jit import compiled_inner

FACTOR = 2.0
OFFSET = 0.0
WEIGHTS = np.array([1.0, 1.0])
KIND = np.dtype("f8")

class Pair(NamedTuple):
    first: float
    second: float

@compiled_inner
def callee(number):
    return number + 10 + OFFSET

def unrelated():
    return "before"
"""
CALLER = """
import jit_parts
from jit_parts import FACTOR, KIND, callee
from microgrid.simulator.jit import compiled_inner

@compiled_inner
def answer(pair):
    return KIND.type(callee(FACTOR * pair.first * jit_parts.WEIGHTS[1]))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "reload_config", lambda: None)
    return tmp_path / "compiled"


@pytest.fixture
def answer(cache, tmp_path, monkeypatch):
    """Import the two modules afresh after an edit. Gives the answer, and whether it came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new=""):
        (tmp_path / "jit_parts.py").write_text(PARTS.replace(old, new))
        (tmp_path / "jit_caller.py").write_text(CALLER)
        importlib.invalidate_caches()
        function = importlib.import_module("jit_caller").answer
        value = function(sys.modules["jit_parts"].Pair(1.25, 5.0))
        del sys.modules["jit_parts"], sys.modules["jit_caller"]
        return value, bool(function.stats.cache_hits)

    return run


def test_the_cache_follows_all_that_is_compiled_in_and_nothing_else(answer):
    assert answer() == (12.5, False)
    assert answer() == (12.5, True)
    assert answer('"before"', '"after"') == (12.5, True)
    assert answer("FACTOR = 2.0", "FACTOR = 4.0") == (15.0, False)
    assert answer("OFFSET = 0.0", "OFFSET = 1.0") == (13.5, False)
    assert answer("[1.0, 1.0]", "[1.0, 2.0]") == (15.0, False)
    assert answer("+ 10", "+ 20") == (22.5, False)
    assert answer('"f8"', '"i8"') == (12, False)
    assert answer("first: float\n    second", "second: float\n    first") == (20.0, False)


def test_a_truncated_cache_is_made_again(answer, cache):
    answer()
    for file in cache.iterdir():
        file.write_bytes(file.read_bytes()[:200])
    assert answer() == (12.5, False)
    assert answer() == (12.5, True)


def test_with_nowhere_to_write_each_process_compiles(answer, cache):
    cache.write_text("a file in the folder's place")
    assert answer() == answer() == (12.5, False)


def test_unused_files_are_removed(answer, cache, monkeypatch):
    cache.mkdir()
    (cache / "old.numba").touch()
    os.utime(cache / "old.numba", (0, 0))
    answer()
    assert len(list(cache.iterdir())) == 1
    monkeypatch.setattr(jit, "_MOST_FILES", 2)
    answer("+ 10", "+ 20")
    assert len(list(cache.iterdir())) == 2
    assert answer("+ 10", "+ 20") == (22.5, True)
