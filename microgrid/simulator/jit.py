"""Compiling with numba, and keeping the machine code for the next process."""

import pickle
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import compiler, entrypoints, registry, serialize
from numba.core.caching import NullCache
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature

from microgrid.errors import InputError
from microgrid.io.files import atomic_path
from microgrid.simulator.callees import Entry
from microgrid.simulator.fingerprint import fingerprint

_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_MOST_FILES = 2000


def _cache_folder() -> Path:
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("microgrid")) / "compiled"


class _Cache(NullCache):
    """A file is named after all that went into its code, so it is either right or not found.

    numba's own cache watches one source file, and misses callees, constants and types from any other.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def _path(self, signature: Any, codegen: Any) -> Path:
        name = fingerprint(self._dispatcher, *normalize_signature(signature), codegen.magic_tuple())
        return _cache_folder() / f"{name}.numba"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
        try:
            stored = pickle.loads(zlib.decompress(path.read_bytes()))
        except OSError, zlib.error:  # missing or damaged: compile again
            return None
        with suppress(OSError):
            path.touch()
        # Running needs only the runtime. numba would also load its whole compiler, which takes far longer.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        takes_function = any(isinstance(kind, numba.types.Dispatcher) for kind in result.signature.args)
        if takes_function or result.library.has_dynamic_globals:  # both hold addresses of this process
            return
        path = self._path(signature, result.codegen)
        with suppress(OSError, InputError):  # nowhere to write: compile in each process
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as draft:
                draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))
            _remove_unused(path.parent)


def _remove_unused(folder: Path) -> None:
    latest_first = sorted(((file.stat().st_mtime, file) for file in folder.glob("*.numba")), reverse=True)
    for rank, (used_at, file) in enumerate(latest_first):
        if rank >= _MOST_FILES or time.time() - used_at > _KEPT_UNUSED_SECONDS:
            file.unlink()


def warm_up() -> None:
    """Do now what numba does on the first call of any compiled function."""
    entrypoints.init_all()
    rtsys.initialize(registry.cpu_target.target_context)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return function
    entry = Entry.of(function, nogil=True, error_model="numpy", **options)
    entry._cache = _Cache(entry)
    return entry


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def compiled_inner(function: Callable[..., Any]) -> Any:
    """Compile a function of an inner loop. It allocates nothing, so it need not count references.

    For that reason it must not return an array.
    """
    return _compile(function, _nrt=False, forceinline=True)
