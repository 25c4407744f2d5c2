"""Numba's compiler, without the work that kernels do not need.

Left to itself, it optimises each helper and turns it into machine code that is never run,
and then does all that again in every caller.
"""

import functools
import gc
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

# Kernels have no closures, exceptions, array expressions or reference counts.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Instructions that are optimised once, when all the helpers have been linked in."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = False  # a pack is several registers already
        builder = binding.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """Instructions that only ever become part of a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Compiler(compiler.Compiler):  # type: ignore[misc]
    """Takes the passes above, and compiles into one of those libraries."""

    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # nearly all that is made here stays alive to the end
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    # CPython maps and unmaps memory whenever calls cross the end of a 16 KB piece of its stack,
    # which can double the time. A large frame makes it take one piece with room for the rest.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**14)

    def define_pipelines(self) -> Any:
        state = self.state
        kind = _HelperLibrary if state.flags.no_compile else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = PassManager("kernel")
        for step in _PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


def register_helper(function: Callable[..., Any]) -> None:
    """Let kernels call a Python function, with positional arguments of any types."""
    flags = compiler.Flags()
    flags.error_model, flags.forceinline = "numpy", True
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True

    @functools.cache
    def compiled(*kinds: Any) -> Any:
        contexts = cpu_target.typing_context, cpu_target.target_context
        return compiler.compile_extra(
            *contexts, function, kinds, None, flags, {}, pipeline_class=Compiler
        )

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            return compiled(*map(types.unliteral, kinds)).signature

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)
