"""The front door of exact arithmetic.

A scalar is an fmpq, an Algebraic or a TimeFunction, always the simplest of these that fits. Each function here
handles constants itself and otherwise calls the method of the same name, so other kinds of scalar can join in.
"""

from typing import Any

from flint import arb, fmpq

from .algebraic import (
    CONSTANT_TYPES,
    RATIONAL_TYPES,
    Algebraic,
    ball,
    constant_power,
    constant_sign,
    minimal_polynomial,
    multiplication_matrices,
    nth_real_root,
    real_root,
)
from .balls import PRECISION_LOCK, precision
from .formulas import Formula
from .functions import TIME, TimeFunction
from .limits import Unsupported
from .number_text import constant_tree
from .printing import ScalarPrinter
from .rounding import float_above, float_below, from_float, nearest_float, simplest_between
from .sympy_text import sympy_text
from .tree import Node

__all__ = [
    "TIME", "Algebraic", "Scalar", "TimeFunction", "Unsupported", "derivative", "enclose", "float_above", "float_below",
    "from_float", "is_constant", "leading", "minimal_polynomial", "multiplication_matrices", "nth_real_root", "power",
    "precision", "real_root", "series", "shifted", "shifts", "sign", "simplest_between", "text", "to_float", "tree",
    "value_at",
]  # fmt: skip

Scalar = Any
_ZERO = fmpq(0)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """base^exponent for a rational exponent. Unlike ** on an fmpq, it refuses a result that is too large."""
    if hasattr(exponent, "as_exponent"):
        return exponent.as_exponent(base)
    if not isinstance(exponent, RATIONAL_TYPES):
        raise Unsupported("an exponent must be a rational number, such as 2, -1/2 or 0.75")
    return constant_power(base, fmpq(exponent)) if isinstance(base, CONSTANT_TYPES) else base.power(fmpq(exponent))


def is_constant(x: Scalar) -> bool:
    return isinstance(x, CONSTANT_TYPES) or x.is_constant()


def derivative(x: Scalar) -> Scalar:
    return _ZERO if isinstance(x, CONSTANT_TYPES) else x.derivative()


def shifted(x: Scalar, steps: int) -> Scalar:
    """t -> t + steps."""
    return x if isinstance(x, CONSTANT_TYPES) else x.shifted(steps)


def sign(x: Scalar) -> int:
    """-1, 0 or 1; for a function, its sign at all large t."""
    return constant_sign(x) if isinstance(x, CONSTANT_TYPES) else x.sign()


def leading(x: Scalar) -> tuple[fmpq, Scalar]:
    """(e, c) such that a nonzero x is like c * t^e for large t."""
    return (_ZERO, x + _ZERO) if isinstance(x, CONSTANT_TYPES) else x.leading()


def series(x: Scalar, shift: fmpq | int, lowest: fmpq | int) -> dict[fmpq, Scalar]:
    """The nonzero coefficients at infinity, by power of t + shift, down to and including the exponent `lowest`."""
    if isinstance(x, CONSTANT_TYPES):
        return {_ZERO: x + _ZERO} if x and lowest <= 0 else {}
    return x.series(fmpq(shift), fmpq(lowest))


def shifts(x: Scalar) -> set[fmpq]:
    """The c of each t + c that is under a fractional power or is a factor of the denominator."""
    return set() if isinstance(x, CONSTANT_TYPES) else x.shifts()


def _time(t: fmpq | float | None) -> fmpq | None:
    return None if t is None else from_float(t) if isinstance(t, float) else fmpq(t)


def enclose(x: Scalar, t: fmpq | int | None = None) -> arb:
    """A ball around the value at the current precision, which `with precision(bits)` sets. Not finite at a pole."""
    with PRECISION_LOCK:
        return ball(x) if isinstance(x, CONSTANT_TYPES) else x.enclose(_time(t))


def to_float(x: Scalar, t: fmpq | float | None = None) -> float:
    """Infinite beyond the range of floats, and NaN where a function is undefined."""
    return nearest_float(x) if isinstance(x, CONSTANT_TYPES) else x.to_float(_time(t))


def value_at(x: Scalar, t: Scalar) -> Scalar | None:
    """The exact limit from the right at a rational time or a formula, or None if it is infinite."""
    if isinstance(x, CONSTANT_TYPES):
        return x
    return t.domain.lift(x).value_at(t) if isinstance(t, Formula) else x.value_at(fmpq(t))


def tree(x: Scalar, clock: str = "t") -> Node:
    """The exact value as an expression tree, in which the time has this name."""
    return constant_tree(x) if isinstance(x, CONSTANT_TYPES) else x.tree(clock)


def text(x: Scalar, clock: str = "t", sympy: bool = False) -> str:
    """Exact ASCII text. A number without radicals is written with root(c0, ..., cn, i), or for SymPy with CRootOf."""
    return sympy_text(tree(x, clock)) if sympy else ScalarPrinter().text(tree(x, clock))
