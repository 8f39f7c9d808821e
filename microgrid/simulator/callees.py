"""Compiling a function that only compiled code calls, with less work than numba would do.

numba would optimise each callee and make its machine code, and then do both again in each of its callers.
Here a callee is only tidied, and the function that Python calls does that work once.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, compiler, registry


class _UnfinishedCode(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager(
            opt=1, loop_vectorize=False, slp_vectorize=False
        )
        manager.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _UnfinishedCode(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        entry_point = object().__sizeof__  # numba finds a callee by this: any built-in that is unique
        context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


class Entry(registry.CPUDispatcher):
    """A compiled function for Python to call. Compiled code gets its `callee` in its place."""

    callee: Any

    @classmethod
    def of(cls, function: Callable[..., Any], **options: Any) -> Entry:
        options |= {"nopython": True, "no_cfunc_wrapper": True}
        entry = cls(function, targetoptions=options | {"forceinline": False})
        entry.callee = numba.jit(function, pipeline_class=_CalleeCompiler, no_cpython_wrapper=True, **options)
        return entry

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self.callee)
