"""A scalar that is a SymPy expression, so that the model itself can be run on symbols."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import sympy
from flint import fmpq

from lyapcert.exact import scalars
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import Combination
from lyapcert.exact.scalars import Scalar
from lyapcert.exact.terms import Term, grouped, raised
from lyapcert.exact.tree import Node, Operation, Symbol
from lyapcert.studies.symbolic.conversion import Expression, to_sympy


@dataclass
class Trace:
    """What the scalars of one system share."""

    clock: sympy.Symbol
    signs: dict[Expression, int] = field(default_factory=dict)
    """The signs that were taken from the sample values."""


def plain(expression: Expression) -> Expression:
    """With symbols that carry no assumptions, which are those that sympy.symbols makes."""
    return expression.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in expression.free_symbols})


class Traced:
    """An expression with its exact value at sample parameters, which decides zero and sign. An unknown has none."""

    def __init__(self, trace: Trace, expression: Expression, value: Scalar | None = None) -> None:
        self.trace, self.expression, self.value = trace, expression, value

    def _lifted(self, other: Any) -> Traced:
        if isinstance(other, Traced):
            return other
        return Traced(self.trace, to_sympy(other, self.trace.clock.name), other + fmpq(0))

    def _apply(self, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        if isinstance(left, Combination) or isinstance(right, Combination):
            return NotImplemented
        left, right = self._lifted(left), self._lifted(right)
        value = None if left.value is None or right.value is None else operation(left.value, right.value)
        expression = operation(left.expression, right.expression)
        if value is not None and (not value or expression.is_Rational):
            return value
        return Traced(self.trace, expression, value)

    def __add__(self, other: Any) -> Any:
        return self._apply(operator.add, self, other)

    def __sub__(self, other: Any) -> Any:
        return self._apply(operator.sub, self, other)

    def __rsub__(self, other: Any) -> Any:
        return self._apply(operator.sub, other, self)

    def __mul__(self, other: Any) -> Any:
        return self._apply(operator.mul, self, other)

    def __truediv__(self, other: Any) -> Any:
        return self._apply(operator.truediv, self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._apply(operator.truediv, other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __bool__(self) -> bool:
        return bool(self.expression != 0)

    def __eq__(self, other: object) -> bool:
        return other is not None and not self - other

    def __hash__(self) -> int:
        return hash(self.value)

    def __lt__(self, other: Any) -> bool:
        return scalars.sign(self - other) < 0

    def __le__(self, other: Any) -> bool:
        return scalars.sign(self - other) <= 0

    def __gt__(self, other: Any) -> bool:
        return scalars.sign(self - other) > 0

    def __ge__(self, other: Any) -> bool:
        return scalars.sign(self - other) >= 0

    @property
    def q(self) -> int:
        """A symbol is not taken for a whole number."""
        return 0

    def sign(self) -> int:
        self.trace.signs[self.expression] = found = scalars.sign(self.value)
        return found

    def power(self, exponent: Scalar) -> Traced:
        order = self._lifted(exponent)
        return Traced(self.trace, self.expression**order.expression, power(self.value, order.value))

    def as_exponent(self, base: Scalar) -> Traced:
        return self._lifted(base).power(self)

    def is_constant(self) -> bool:
        return not self.expression.has(self.trace.clock) if self.value is None else scalars.is_constant(self.value)

    def derivative(self) -> Traced:
        value = None if self.value is None else scalars.derivative(self.value)
        return Traced(self.trace, self.expression.diff(self.trace.clock), value)

    def shifted(self, steps: int) -> Traced:
        value = None if self.value is None else scalars.shifted(self.value, steps)
        return Traced(self.trace, self.expression.subs(self.trace.clock, self.trace.clock + steps), value)

    def to_sympy(self) -> Expression:
        return plain(self.expression)

    def tree(self, clock: str) -> Node:
        return _term(self.expression, self.trace.clock).tree()


def _term(expression: Expression, clock: sympy.Symbol) -> Term:
    """The expression as a signed product, in SymPy's own order. A function of the clock is a name, such as beta(t)."""
    if expression.is_Rational:
        return Term(fmpq(expression.p, expression.q))
    if expression.is_Add:
        return grouped([_term(part, clock) for part in expression.as_ordered_terms()])
    if expression.is_Mul:
        return reduce(Term.times, (_term(part, clock) for part in expression.as_ordered_factors()))
    if expression.is_Pow:
        base, exponent = (_term(part, clock) for part in expression.args)
        if expression.exp.is_Rational:
            return raised(base.tree(), exponent.scale)
        return Term(fmpq(1), (Operation("power", (base.tree(), exponent.tree())),))
    return Term(fmpq(1), (Symbol("clock" if expression == clock else "parameter", str(expression)),))
