"""Teach Numba a number that holds one value for each of WIDTH replications.

Arithmetic on such a `Pack` is a vector instruction, and scalars widen to fit. Kernels therefore
read like scalar code, keep their sums in registers, and never leave the last few replications to
a slow loop. Numba's own loop vectoriser promises none of that.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.core.imputils import lower_constant
from numba.core.typeconv import Conversion
from numba.extending import (
    lower_builtin,
    lower_cast,
    models,
    overload,
    register_model,
    type_callable,
)

from simlab.kernels.jit import intrinsic

CPU: str = config.CPU_NAME or binding.get_host_cpu_name()
# Several registers to a pack, so that some work while others wait on a result.
WIDTH = 32 if "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features()) else 8

Pack: TypeAlias = Any  # packs, and arrays of them, exist only inside compiled code
_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, scalar: Any, element: Any) -> None:
        super().__init__(name)
        self.scalar, self.vector = scalar, ir.VectorType(element, WIDTH)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number | types.Boolean) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.can_convert_from(context, other) else None


FLOATS = _Lanes("floats", types.float64, ir.DoubleType())
WORDS = _Lanes("words", types.uint64, ir.IntType(64))
FLAGS = _Lanes("flags", types.boolean, ir.IntType(1))
LANE_INDEX = FLOATS.vector([float(lane) for lane in range(WIDTH)])


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, WIDTH)(None)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, WIDTH)(None))


def _widen(context: Any, builder: Any, source: Any, kind: _Lanes, value: Any) -> Any:
    return repeat(builder, context.cast(builder, value, source, kind.scalar))


lower_cast(types.Boolean, _Lanes)(_widen)
lower_cast(types.Number, _Lanes)(_widen)
lower_constant(_Lanes)(lambda context, builder, kind, value: kind.vector([value] * WIDTH))


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _define(name: Any, takes: list[_Lanes], gives: Any, emit: Callable[..., Any]) -> None:
    """Make `name` work on packs, whenever at least one argument is a pack of the right kind."""

    def match(*given: Any) -> Any:
        kinds = zip(given, takes, strict=True)
        packed = [have == want for have, want in kinds if isinstance(have, _Lanes)]
        return gives(*takes) if packed and all(packed) else None

    typers = (lambda a: match(a), lambda a, b: match(a, b), lambda a, b, c: match(a, b, c))
    type_callable(name)(lambda context: typers[len(takes) - 1])
    lower_builtin(name, *takes)(lambda context, builder, _, args: emit(builder, *args))


def _function(takes: list[_Lanes], gives: Any, emit: Callable[..., Any]) -> Callable[..., Pack]:
    """Return a new function on packs."""

    def compiled_only(*args: Pack) -> Pack:
        raise TypeError("Packs exist only inside kernels.")

    _define(compiled_only, takes, gives, emit)
    return compiled_only


def _operators(kind: _Lanes, instructions: dict[str, str], flags: tuple[str, ...] = ()) -> None:
    for name, instruction in instructions.items():

        def emit(builder: Any, a: Any, b: Any, instruction: str = instruction) -> Any:
            return getattr(builder, instruction)(a, b, flags=flags)

        for spelling in (f"__{name}__", f"__i{name}__"):
            _define(getattr(operator, spelling), [kind, kind], kind, emit)


def _math(name: str) -> Callable[..., Any]:
    return lambda builder, *args: call_llvm(
        builder, f"llvm.{name}.v{WIDTH}f64", FLOATS.vector, *args
    )


def _select(builder: Any, *args: Any) -> Any:
    # Unfenced, `a[i] = where(flags, b, a[i])` becomes a masked store, which is slow on AMD.
    return _math("arithmetic.fence")(builder, builder.select(*args))


def _any(builder: Any, flags: Any) -> Any:
    return call_llvm(builder, f"llvm.vector.reduce.or.v{WIDTH}i1", ir.IntType(1), flags)


def _sum(builder: Any, pack: Any) -> Any:
    real = ir.DoubleType()
    return call_llvm(builder, f"llvm.vector.reduce.fadd.v{WIDTH}f64", real, real(0.0), pack)


# "contract" allows fused multiply-add and nothing else, so NaN and rounding stay predictable.
_operators(FLOATS, {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}, ("contract",))
_operators(WORDS, {"add": "add", "mul": "mul", "lshift": "shl", "rshift": "lshr"})
_operators(WORDS, {"and": "and_", "or": "or_", "xor": "xor"})
_operators(FLAGS, {"and": "and_", "or": "or_"})
_define(operator.invert, [FLAGS], FLAGS, ir.IRBuilder.not_)
_define(operator.neg, [FLOATS], FLOATS, ir.IRBuilder.fneg)
_define(operator.lt, [FLOATS] * 2, FLAGS, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define(operator.le, [FLOATS] * 2, FLAGS, lambda b, x, y: b.fcmp_ordered("<=", x, y))
_define(operator.gt, [FLOATS] * 2, FLAGS, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define(operator.ne, [WORDS] * 2, FLAGS, lambda b, x, y: b.icmp_unsigned("!=", x, y))
_define(abs, [FLOATS], FLOATS, _math("fabs"))
sqrt = _function([FLOATS], FLOATS, _math("sqrt"))
floor = _function([FLOATS], FLOATS, _math("floor"))
where = _function([FLAGS, FLOATS, FLOATS], FLOATS, _select)
any_lane = _function([FLAGS], types.boolean, _any)
lane_sum = _function([FLOATS], types.float64, _sum)
as_words = _function([FLOATS], WORDS, lambda b, x: b.bitcast(x, WORDS.vector))
as_floats = _function([WORDS], FLOATS, lambda b, x: b.bitcast(x, FLOATS.vector))
fma = _function([FLOATS] * 3, FLOATS, _math("fma"))


def _also_on_numbers(function: Any, plain: Any) -> None:
    """Let code that uses `function` serve a single replication too."""

    @overload(function, strict=False)  # type: ignore[untyped-decorator]
    def choose(*given: Any) -> Any:
        return None if any(isinstance(kind, _Lanes) for kind in given) else plain


_also_on_numbers(sqrt, lambda x: math.sqrt(x))
_also_on_numbers(where, lambda flag, yes, no: yes if flag else no)


@intrinsic
def widen(typing: Any, value: Any) -> Any:
    """Return a pack with `value` in every lane."""
    return FLOATS(FLOATS), lambda context, builder, _, args: args[0]


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Evaluate a tuple of coefficients, the constant first.

    Horner's rule runs in x² on the odd and the even powers, which do not wait for each other.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def multiply_add(*operands: Any) -> Any:
            return _math("fmuladd")(builder, *operands)

        *rest, lower, upper = (repeat(builder, c) for c in cgutils.unpack_tuple(builder, args[1]))
        square = builder.fmul(args[0], args[0])
        for coefficient in reversed(rest):
            lower, upper = multiply_add(upper, square, coefficient), lower
        return multiply_add(upper, args[0], lower)

    return FLOATS(FLOATS, coefficients), emit


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """Return the words 0, 1, ..., WIDTH - 1."""
    return WORDS(), lambda *_: WORDS.vector(list(range(WIDTH)))


@intrinsic
def lane_index(typing: Any) -> Any:
    """Return the floats 0, 1, ..., WIDTH - 1."""
    return FLOATS(), lambda *_: LANE_INDEX


@intrinsic
def count_tiles(typing: Any, array: Any) -> Any:
    """Return how many tiles of WIDTH replications cover the first axis of `array`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        batch = builder.extract_value(context.make_array(array)(context, builder, args[0]).shape, 0)
        return builder.sdiv(builder.add(batch, batch.type(WIDTH - 1)), batch.type(WIDTH))

    return types.intp(array), emit
