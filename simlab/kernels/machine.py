"""Run a traced trial's instructions on one tile of replications after another.

An instruction gives an operation the place of its result, and those of three operands. Places
number the packs of one small memory, which is used again and again, and so stays in the cache.
"""

import functools
import math
from typing import Any

from llvmlite import binding, ir
from numba import types

from simlab.kernels.elementary import exp, log
from simlab.kernels.jit import Counts, Flags, Instructions, Out2, Scratch, inline, intrinsic, kernel
from simlab.kernels.lanes import WIDTH, Pack, any_lane, floor, sqrt, where, widen
from simlab.kernels.memory import packs, store

(
    MULTIPLY_ADD, LESS, EXP, DIVIDE, LESS_EQUAL, MAXIMUM, MINIMUM, WHERE,
    ABSOLUTE, FLOOR, SQRT, LOG,
    SUM,  # add up products, until an instruction has a place for the result
    GUARD,  # give up unless the operand is 0
    CALL,  # the kernel whose address and arguments start at that place among the `words`
    EMIT, EMIT_FLAG,  # write the operand to that column of the results, in the last one's tile
) = range(17)  # fmt: skip

_WORD = ir.IntType(64)
_ENTRY = ir.FunctionType(ir.VoidType(), [_WORD.as_pointer()])


@functools.cache
def entry(function: kernel[Any, Any]) -> tuple[int, Any]:
    """Return the address of code that calls a kernel with arguments from memory, and its owner.

    Each argument takes a word, and an array those of Numba's own structure: two nulls, its size,
    item size, address, shape and strides.
    """
    code = function.machine_code
    signature = code.target_context.call_conv.get_function_type(types.none, code.signature.args)
    caller = ir.Function(module := ir.Module(), _ENTRY, "entry")
    builder, (words,) = ir.IRBuilder(caller.append_basic_block()), caller.args
    status = [builder.alloca(kind.pointee) for kind in signature.args[:2]]
    arguments = [
        builder.load(builder.bitcast(builder.gep(words, [_WORD(place)]), kind.as_pointer()))
        for place, kind in enumerate(signature.args[2:], 1)
    ]
    address = _WORD(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))
    builder.call(builder.inttoptr(address, signature.as_pointer()), status + arguments)
    builder.ret_void()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(opt=0, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine.get_function_address("entry"), engine


@intrinsic
def _call(typing: Any, words: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(words)(context, builder, args[0]).data, [args[1]])
        builder.call(builder.inttoptr(builder.load(first), _ENTRY.as_pointer()), [first])
        return context.get_dummy_value()

    return types.none(words, types.intp), emit


@intrinsic
def _store_flags(typing: Any, array: Any, flags: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = context.make_array(array)(context, builder, args[0]).data
        value = builder.zext(args[1], ir.VectorType(first.type.pointee, WIDTH))
        builder.store(value, builder.bitcast(first, value.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, flags), emit


@inline
def _any_log(x: Pack) -> Pack:
    tiny = x < 1e-300  # a subnormal number's exponent is not where `log` reads it
    usual = log(where(tiny, x * 2.0**64, x)) - where(tiny, 64 * math.log(2), 0.0)
    return where((x > 0.0) & (x < math.inf), usual, where(abs(x) <= 0.0, -math.inf, sqrt(x)))


@inline
def _compute(operation: int, a: Pack, b: Pack, c: Pack) -> Pack:
    """Return the result of one of the rarer operations, which share a loop."""
    if operation == DIVIDE:
        return a / b
    if operation == LESS_EQUAL:
        return where(a <= b, 1.0, 0.0)
    if operation == MAXIMUM:  # which is NaN if either is
        return where((a <= b) | ~(b <= b), b, a)
    if operation == MINIMUM:
        return where((b <= a) | ~(b <= b), b, a)
    if operation == WHERE:
        return where(a > 0.0, b, c)
    if operation == ABSOLUTE:
        return abs(a)
    if operation == FLOOR:
        return floor(a)
    return sqrt(a) if operation == SQRT else _any_log(a)


@kernel
def execute(
    values: Out2, flags: Flags, start: int, batch: int,
    runs: Instructions, code: Instructions, memory: Scratch, words: Counts, starts: Counts,
) -> bool:  # fmt: skip
    """Fill `values`, (replications, any), and `flags`, (any, replications), unless a guard fails.

    Each of `runs` is an operation, and where its part of the `code` starts and stops. That computes
    a `batch`, whose first replication goes into the `words` at `starts`.
    """
    at = packs(memory)[0]
    for first in range(0, len(values), batch):
        for i in range(len(starts)):
            words[starts[i]] = start + first
        for run in range(len(runs)):
            operation, span = runs[run, 0], range(runs[run, 1], runs[run, 2])
            if operation == MULTIPLY_ADD:
                for i in span:
                    at[code[i, 0]] = at[code[i, 1]] * at[code[i, 2]] + at[code[i, 3]]
            elif operation == LESS:
                for i in span:
                    at[code[i, 0]] = where(at[code[i, 1]] < at[code[i, 2]], 1.0, 0.0)
            elif operation == EXP:
                for i in span:
                    at[code[i, 0]] = exp(at[code[i, 1]])
            elif operation == SUM:
                one = other = widen(0.0)  # two sums take turns, so that neither is waited for
                for i in span:
                    one, other = other, one + at[code[i, 1]] * at[code[i, 2]]
                    if code[i, 0]:
                        at[code[i, 0]] = one + other
                        one = other = widen(0.0)
            else:
                for i in span:
                    out, a, b, c = code[i, 0], code[i, 1], code[i, 2], code[i, 3]
                    if operation == CALL:
                        _call(words, out)
                    elif operation == EMIT:
                        store(values, (first // WIDTH + c, out), at[a])
                    elif operation == EMIT_FLAG:
                        _store_flags(flags[out, first + c * WIDTH :], at[a] > 0.0)
                    elif operation != GUARD:
                        at[out] = _compute(operation, at[a], at[b], at[c])
                    elif any_lane(at[a] > 0.0):
                        return False
    return True
