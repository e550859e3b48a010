"""Compiling a kernel and all its routines as one program.

Left alone, numba optimises each routine and generates its machine code, then does both again inside every
caller, up the whole chain. Here a routine is only translated, and the kernel is optimised once.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _RoutineLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # Private routines can lose the arguments that they do not use, which is most of a NamedTuple.
        # They are renamed, or other compiled code that shares one would be linked to this altered copy.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage, function.name = "internal", f"private.{function.name}"
        super()._optimize_final_module()


class KernelPipeline(Compiler):  # type: ignore[misc]
    library_type: type = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class RoutinePipeline(KernelPipeline):
    library_type = _RoutineLibrary


def without_literals(dispatcher: Any) -> Any:
    """numba would compile a routine again for each constant that is passed to it."""
    find = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, named: find(tuple(map(types.unliteral, arguments)), named)
    return dispatcher
