"""Portable SIMD for kernels: a vector type on generic LLVM operations.

Vectors take Python's arithmetic, bit and comparison operators. A scalar operand is cast to the vector's
element type, and integers wrap. LLVM splits a vector to fit AVX-512, AVX2 or NEON.
Loads and stores take a flat offset into a C-contiguous array, which must hold the whole vector.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from hebbit.kernels.layout import LANES

Vec = Any  # annotates a vector inside a kernel


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.lanes))


class _Code:
    """The arguments of one operation, and the means to emit its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def vector(self, index: int, kind: Vector) -> Any:
        """Argument `index`, converted or broadcast to `kind`."""
        value, source = self.values[index], self.kinds[index]
        target = self.context.get_value_type(kind)
        if not isinstance(source, Vector):
            scalar = self.context.cast(self.builder, value, source, kind.dtype)
            first = self.builder.insert_element(target(ir.Undefined), scalar, cgutils.int32_t(0))
            return self.shuffle(first, [0] * kind.lanes)
        old, new = source.dtype, kind.dtype
        if value.type == target:
            return value
        wider = getattr(old, "bitwidth", 1) < new.bitwidth
        if _is_float(old):
            name = ("fpext" if wider else "fptrunc") if _is_float(new) else "fptosi"
        elif _is_float(new):
            name = "sitofp" if _is_signed(old) else "uitofp"
        else:
            name = ("sext" if _is_signed(old) else "zext") if wider else "trunc"
        return getattr(self.builder, name)(value, target)

    def shuffle(self, value: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(value, value, ir.VectorType(cgutils.int32_t, len(order))(order))

    def address(self, lanes: int) -> Any:
        """Of `lanes` elements in the array that is argument 0, at the offset that is argument 1."""
        array = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])
        offset = self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)
        if config.BOUNDSCHECK:
            for index in offset, self.builder.add(offset, offset.type(lanes - 1)):
                cgutils.do_boundscheck(self.context, self.builder, index, array.nitems)
        return self.builder.gep(array.data, [offset], inbounds=True)

    def vector_address(self, kind: Vector) -> Any:
        return self.builder.bitcast(self.address(kind.lanes), self.context.get_value_type(kind).as_pointer())

    def call(self, name: str, *values: Any, returns: Any = None) -> Any:
        shape = values[0].type
        signature = ir.FunctionType(returns or shape, [value.type for value in values])
        full_name = f"llvm.{name}.v{shape.count}{shape.element.intrinsic_name}"
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, full_name), values)

    def counts_whole_words(self) -> bool:
        return "+avx512vpopcntdq" in self.context.codegen().magic_tuple()[2]


def _is_float(dtype: Any) -> bool:
    return isinstance(dtype, types.Float)


def _is_signed(dtype: Any) -> bool:
    return getattr(dtype, "signed", False)


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _emits(signature: Any, emit: Callable[[_Code], Any]) -> tuple[Any, Any]:
    return signature, lambda *arguments: emit(_Code(*arguments))


def _define_operator(operations: list[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    def result(left: Any, right: Any) -> Any:
        kind = _first_vector(left, right)
        return Vector(types.boolean, kind.lanes) if kind and compares else kind

    def lower(*arguments: Any) -> Any:
        code = _Code(*arguments)
        kind = _first_vector(*code.kinds)
        return emit(code.builder, kind.dtype, code.vector(0, kind), code.vector(1, kind))

    for operation in operations:
        type_callable(operation)(lambda context: result)
        for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(operation, *pair)(lower)


def _define_arithmetic(name: str, signed: str, unsigned: str, floating: str = "") -> None:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        instruction = floating if _is_float(dtype) else signed if _is_signed(dtype) else unsigned
        return getattr(builder, instruction)(left, right)

    _define_operator([getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")], emit)


def _compare(builder: Any, dtype: Any, symbol: str, left: Any, right: Any) -> Any:
    kind = "fcmp_ordered" if _is_float(dtype) else "icmp_signed" if _is_signed(dtype) else "icmp_unsigned"
    return getattr(builder, kind)(symbol, left, right)


def _define_comparison(name: str, symbol: str) -> None:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        return _compare(builder, dtype, symbol, left, right)

    _define_operator([getattr(operator, name)], emit, compares=True)


for _name in "add", "sub", "mul":
    _define_arithmetic(_name, _name, _name, "f" + _name)
for _name, _instruction in {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl"}.items():
    _define_arithmetic(_name, _instruction, _instruction)
_define_arithmetic("rshift", "ashr", "lshr")
_define_arithmetic("truediv", "", "", "fdiv")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_comparison(_name, _symbol)


def loader(lanes: int) -> Any:
    """`load(array, offset)` for vectors of this many lanes."""

    def load(_: Any, array: Any, offset: Any) -> Any:
        kind = Vector(array.dtype, lanes)
        return _emits(kind(array, offset), lambda code: code.builder.load(code.vector_address(kind), align=1))

    return intrinsic(load)


def filler(lanes: int) -> Any:
    """`fill(scalar)` for vectors of this many lanes, of the scalar's type."""

    def fill(_: Any, scalar: Any) -> Any:
        kind = Vector(types.unliteral(scalar), lanes)
        return _emits(kind(scalar), lambda code: code.vector(0, kind))

    return intrinsic(fill)


load, fill = loader(LANES), filler(LANES)


@intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """One element at a flat offset, with no test for a negative index."""
    return _emits(array.dtype(array, offset), lambda code: code.builder.load(code.address(1)))


@intrinsic
def halted(_: Any, flag: Any) -> Any:
    """Whether another thread has raised a `threads.halt_flag`; atomic, so it stays inside its loop."""

    def emit(code: _Code) -> Any:
        data = code.context.make_array(flag)(code.context, code.builder, code.values[0]).data
        return cgutils.is_not_null(code.builder, code.builder.load_atomic(data, "monotonic", 1))

    return _emits(types.boolean(flag), emit)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector, converted to the array's type."""
    kind = Vector(array.dtype, vector.lanes)

    def emit(code: _Code) -> Any:
        code.builder.store(code.vector(2, kind), code.vector_address(kind), align=1)
        return code.context.get_dummy_value()

    return _emits(types.void(array, offset, vector), emit)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as `dtype`, which is a NumPy scalar type or an array's `.dtype`."""
    kind = Vector(dtype.dtype, vector.lanes)
    return _emits(kind(vector, dtype), lambda code: code.vector(0, kind))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = _first_vector(chosen, other) or Vector(types.unliteral(chosen), mask.lanes)
    return _emits(
        kind(mask, chosen, other),
        lambda code: code.builder.select(code.values[0], code.vector(1, kind), code.vector(2, kind)),
    )


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """A comparison's outcome as an int64, lane 0 in the lowest bit."""

    def emit(code: _Code) -> Any:
        return code.builder.zext(code.builder.bitcast(code.values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return _emits(types.int64(mask), emit)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2, ... in a vector of the same type."""
    return _emits(like(like), lambda code: code.values[0].type(list(range(like.lanes))))


@intrinsic
def rotate(_: Any, vector: Any) -> Any:
    """Lane i takes lane i + 1, and the last takes the first."""
    return _emits(vector(vector), lambda code: code.shuffle(code.values[0], [*range(1, vector.lanes), 0]))


def _extreme(symbol: str) -> Any:
    def extreme(_: Any, vector: Any, other: Any) -> Any:
        def emit(code: _Code) -> Any:
            left, right = code.values[0], code.vector(1, vector)
            return code.builder.select(_compare(code.builder, vector.dtype, symbol, left, right), left, right)

        return _emits(vector(vector, other), emit)

    return intrinsic(extreme)


def _reduction(name: str) -> Any:
    def reduction(_: Any, vector: Any) -> Any:
        def emit(code: _Code) -> Any:
            value = code.values[0]
            if name == "add" and _is_float(vector.dtype):
                while (half := value.type.count // 2) > 0:
                    halves = (code.shuffle(value, [*range(start, start + half)]) for start in (0, half))
                    value = code.builder.fadd(*halves)
                return code.builder.extract_element(value, cgutils.int32_t(0))
            sign = "" if name == "add" else "f" if _is_float(vector.dtype) else "us"[vector.dtype.signed]
            return code.call(f"vector.reduce.{sign}{name}", value, returns=value.type.element)

        return _emits(vector.dtype(vector), emit)

    return intrinsic(reduction)


def _unary(name: str) -> Any:
    return intrinsic(lambda _, x: _emits(x(x), lambda code: code.call(name, code.values[0])))


minimum, maximum = _extreme("<"), _extreme(">")
lane_min, lane_max, lane_sum = _reduction("min"), _reduction("max"), _reduction("add")
sqrt, fabs, count_bits = _unary("sqrt"), _unary("fabs"), _unary("ctpop")


@intrinsic
def sign(_: Any, vector: Any) -> Any:
    """-1.0 or 1.0, from the sign bit."""

    def emit(code: _Code) -> Any:
        return code.call("copysign", code.values[0].type([1.0] * vector.lanes), code.values[0])

    return _emits(vector(vector), emit)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend."""
    kind = _first_vector(left, right, addend)
    return _emits(
        kind(left, right, addend), lambda code: code.call("fmuladd", *(code.vector(i, kind) for i in range(3)))
    )


PARTIAL_COUNTS = 31  # so many counts of up to 8 fit a byte


@intrinsic
def count_partly(_: Any, words: Any) -> Any:
    """Bit counts of uint32 lanes in a form that adds; `finish_count` takes a sum of up to PARTIAL_COUNTS.

    AVX2 and NEON count bytes cheaply and words dearly, so there the bytes are joined only at the end.
    """

    def emit(code: _Code) -> Any:
        value = code.values[0]
        if code.counts_whole_words():
            return code.call("ctpop", value)
        octets = code.builder.bitcast(value, ir.VectorType(cgutils.int8_t, 4 * words.lanes))
        return code.builder.bitcast(code.call("ctpop", octets), value.type)

    return _emits(words(words), emit)


@intrinsic
def finish_count(_: Any, partial: Any) -> Any:
    def emit(code: _Code) -> Any:
        value, builder = code.values[0], code.builder
        if not code.counts_whole_words():
            for shift, keep in (8, 0x00FF00FF), (16, 0x0000FFFF):
                distance, mask = value.type([shift] * partial.lanes), value.type([keep] * partial.lanes)
                value = builder.add(builder.and_(value, mask), builder.and_(builder.lshr(value, distance), mask))
        return value

    return _emits(partial(partial), emit)


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """Set bits of one integer, as an int64."""
    return _emits(types.int64(word), lambda code: code.builder.zext(code.builder.ctpop(code.values[0]), ir.IntType(64)))


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of an integer's lowest set bit."""
    return _emits(word(word), lambda code: code.builder.cttz(code.values[0], cgutils.false_bit))
