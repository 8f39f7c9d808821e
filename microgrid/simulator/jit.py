"""Compiling with numba, with a cache that cannot go stale."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

_CACHE = Path(__file__).parent / "__pycache__"


def _source_files(function: Any, found: set[str]) -> set[str]:
    """The file of a function, and those of the compiled functions that its module can call."""
    if function.__code__.co_filename not in found:
        found.add(function.__code__.co_filename)
        for value in list(function.__globals__.values()):
            if is_jitted(value):
                _source_files(value.py_func, found)
    return found


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if is_jitted(dispatcher):
        # numba watches only the function's own file, so the folder's name stands for those of its callees.
        sources = b"".join(Path(file).read_bytes() for file in sorted(_source_files(function, set())))
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(Path(users_folder or _CACHE) / f"numba-{zlib.crc32(sources):08x}")
        with suppress(RuntimeError):  # nowhere to write: compile in each process
            dispatcher.enable_caching()
        numba.config.CACHE_DIR = users_folder
    return dispatcher


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def compiled_inner(function: Callable[..., Any]) -> Any:
    """Compile a function of an inner loop. It allocates nothing, so it need not count references."""
    return _compile(function, _nrt=False, forceinline=True)
