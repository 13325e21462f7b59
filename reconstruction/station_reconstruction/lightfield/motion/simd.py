"""SIMD vectors: sixteen floats that a kernel computes with as one number.

The compiler vectorises only simple loops by itself. These values become whatever vector registers
the processor has. They take + - * / with each other and with plain numbers, and exist only within
kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model
from numba.np.arrayobj import populate_array

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.compiled import inlined

LANES = 16
COMPLEX = 2 * LANES
BATCH = 4
"""So many complex sums keep the processor busy, and still fit its registers."""
Vector = Any
Complex = tuple[Vector, Vector]
"""In memory, a row of 32 floats: the real parts, then the imaginary ones."""

intrinsic: Any = extending.intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_VECTOR_TYPE = _VectorType()


def as_vectors(values: np.ndarray) -> np.ndarray:
    """Complex values (item, ...) as float32 (group of 16 items, ..., `Complex`)."""
    grouped = np.moveaxis(values.reshape(-1, LANES, *values.shape[1:]), 1, -1)
    out = aligned(*grouped.shape[:-1], 2 * LANES)
    return np.concatenate([grouped.real, grouped.imag], -1, out=out)


def _operation(build: Callable[..., Any], result: Any = _VECTOR_TYPE) -> Callable[..., Any]:
    """What an intrinsic returns, for instructions on lanes. Plain numbers fill all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def widened(value: Any, kind: Any) -> Any:
            if kind == _VECTOR_TYPE:
                return value
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _INTEGERS(None))

        return build(builder, *map(widened, values, signature.args))

    return lambda *kinds: (result(*kinds), generate)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=("fast",))


def _define(symbol: Callable[..., Any], name: str) -> None:
    typed = _operation(lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",)))
    apply = intrinsic(lambda _, a, b: typed(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _VECTOR_TYPE in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return _operation(lambda builder, value: value)(number)


@intrinsic
def root(_: Any, x: Any) -> Any:
    return _operation(lambda builder, x: _call(builder, "sqrt", _VECTOR, x))(x)


@intrinsic
def total(_: Any, x: Any) -> Any:
    def build(builder: Any, x: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), x)

    return _operation(build, types.float32)(x)


@intrinsic
def swapped(_: Any, x: Any) -> Any:
    """The second half first."""
    order = _INTEGERS([*range(LANES // 2, LANES), *range(LANES // 2)])
    return _operation(lambda builder, x: builder.shuffle_vector(x, x, order))(x)


@intrinsic
def paired(_: Any, x: Any) -> Any:
    """Each even lane exchanged with the odd one after it."""
    order = _INTEGERS([lane ^ 1 for lane in range(LANES)])
    return _operation(lambda builder, x: builder.shuffle_vector(x, x, order))(x)


@intrinsic
def if_positive(_: Any, x: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, x: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, _VECTOR(None)), then, otherwise)

    return _operation(build)(x, then, otherwise)


@inlined
def larger(a: Vector, b: Vector) -> Vector:
    return if_positive(a - b, a, b)


@inlined
def smaller(a: Vector, b: Vector) -> Vector:
    return if_positive(a - b, b, a)


@intrinsic
def _bits(_: Any, x: Any, mask: Any) -> Any:
    def build(builder: Any, x: Any, _: Any) -> Any:
        bits = builder.bitcast(x, _INTEGERS)
        return builder.sitofp(builder.and_(bits, _INTEGERS([mask.literal_value] * LANES)), _VECTOR)

    return _operation(build)(x, mask) if isinstance(mask, types.IntegerLiteral) else None


@inlined
def rough_log(x: Vector) -> Vector:
    """Within 0.006. The bits of a float, read as an integer, are nearly its logarithm."""
    fraction = _bits(x, 0x7FFFFF) * 2.0**-23
    octaves = _bits(x, 0x7FFFFFFF) * 2.0**-23 - 127 + 0.3466 * fraction * (1 - fraction)
    return octaves * np.log(2)


def _address(context: Any, builder: Any, kind: Any, row: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, row).data
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, row: Any, at: Any) -> Any:
    """`row[at : at + 16]`, of a row of float32 that lie side by side. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, row, *values), align=4, typ=_VECTOR)

    return _VECTOR_TYPE(row, types.intp), generate


@intrinsic
def store(_: Any, row: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, row, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.none(row, types.intp, _VECTOR_TYPE), generate


@intrinsic
def prefetch(_: Any, row: Any, at: Any) -> Any:
    """Starts to bring those lanes into the cache. It does no harm if they lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, row, *values), cgutils.voidptr_t)
        how = [ir.IntType(32)(n) for n in (0, 2, 1)]  # to read, into the second level, as data
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in (address, *how)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *how])
        return context.get_dummy_value()

    return types.none(row, types.intp), generate


@intrinsic(prefer_literal=True)
def scratch(_: Any, rows: Any, columns: Any) -> Any:
    """An unfilled float32 array of a constant shape, which lasts until the kernel returns."""
    kind, shape = types.float32[:, ::1], (rows.literal_value, columns.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, ir.FloatType(), shape[0] * shape[1])
        data.align = 4 * LANES
        array = context.make_array(kind)(context, builder)
        sizes, strides = ([cgutils.intp_t(n) for n in x] for x in (shape, (4 * shape[1], 4)))
        populate_array(array, data, sizes, strides, 4, None)
        return array._getvalue()

    return kind(rows, columns), generate


@inlined
def between(row: np.ndarray, at: int, beyond: float) -> Vector:
    """Like `load`, from a fraction of a place further on."""
    return load(row, at) + beyond * (load(row, at + 1) - load(row, at))


@inlined
def load_complex(row: np.ndarray) -> Complex:
    return load(row, 0), load(row, LANES)


@inlined
def store_complex(row: np.ndarray, real: Vector, imaginary: Vector) -> None:
    store(row, 0, real)
    store(row, LANES, imaginary)


@inlined
def inner(first: np.ndarray, second: np.ndarray, count: int) -> Complex:
    """The sum of conj(first) * second over the leading `count` rows of `Complex`."""
    reals = imaginaries = ahead = behind = filled(0)  # four sums, so that none waits for another
    for n in range(count):
        (a, b), (c, d) = load_complex(first[n]), load_complex(second[n])
        reals += a * c
        imaginaries += b * d
        ahead += a * d
        behind += b * c
    return reals + imaginaries, ahead - behind


@inlined
def inners(first: np.ndarray, seconds: np.ndarray, count: int, out: np.ndarray) -> None:
    """`inner` with each of a `BATCH`, into that many rows. `first` is fetched only once for all."""
    sums = scratch(BATCH, COMPLEX)
    for k in range(BATCH):
        store_complex(sums[k], filled(0), filled(0))
    for n in range(count):
        a, b = load_complex(first[n])
        for k in range(BATCH):
            (real, imaginary), (c, d) = load_complex(sums[k]), load_complex(seconds[k, n])
            store_complex(sums[k], real + a * c + b * d, imaginary + a * d - b * c)
    for k in range(BATCH):
        real, imaginary = load_complex(sums[k])
        store_complex(out[k], real, imaginary)


@inlined
def copy_complex(rows: np.ndarray, sign: float, out: np.ndarray) -> None:
    """As many rows as `out` has, with their imaginary parts times `sign`."""
    for n in range(len(out)):
        real, imaginary = load_complex(rows[n])
        store_complex(out[n], real, sign * imaginary)
