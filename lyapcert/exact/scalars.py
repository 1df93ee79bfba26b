"""The front door of exact arithmetic.

A scalar is an fmpq, an Algebraic or a TimeFunction, always the simplest of these that fits. Each function here
handles constants itself and otherwise calls the method of the same name, so other kinds of scalar can join in.
"""

from typing import Any

from flint import arb, fmpq

from lyapcert.exact.algebraic.numbers import (
    CONSTANT_TYPES,
    Algebraic,
    ball,
    constant_sign,
)
from lyapcert.exact.balls import PRECISION_LOCK, precision
from lyapcert.exact.budget import Unsupported
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.printing import ScalarPrinter
from lyapcert.exact.rounding import from_float, nearest_float
from lyapcert.exact.sympy_text import sympy_text
from lyapcert.exact.time.functions import TimeFunction
from lyapcert.exact.time.polynomials import AlgebraicPoly, poly_bits
from lyapcert.exact.time.trees import constant_tree
from lyapcert.exact.tree import Node

__all__ = ["Unsupported", "precision"]

Scalar = Any
_ZERO = fmpq(0)


def cost(x: Any) -> float:
    if type(x) is fmpq:
        return 1 + (x.height_bits() / 400) ** 1.5
    if isinstance(x, Algebraic):
        return 4 + x.field.degree**1.5 * (1 + (poly_bits(x.element) / 100) ** 1.5)
    if isinstance(x, TimeFunction):
        parts = [*x.terms.values(), *(x.divisor or {}).values(), x.denominator]
        degree = sum(p.degree() * (8 if isinstance(p, AlgebraicPoly) else 1) for p in parts)
        return len(parts) * (2 * len(parts) + degree / 2) * (1 + (max(map(poly_bits, parts)) / 200) ** 1.5)
    return 1


def is_number(x: Scalar) -> bool:
    """Whether x is one real number, which depends neither on the time nor on parameters."""
    return isinstance(x, CONSTANT_TYPES)


def has_parameters(x: Scalar) -> bool:
    """Whether x is a formula over a range of parameters."""
    return isinstance(x, Formula)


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
