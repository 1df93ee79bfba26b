"""A scalar that is a SymPy expression, so that the model itself can be run on symbols.

The model asks whether a coefficient is zero, and for its sign. SymPy cannot always tell, so each expression carries
its exact value at random sample parameters, which answers. A nonzero formula vanishes at a random point only by a
rare accident (Schwartz and Zippel). The signs that were read are recorded, and become the model's assumptions.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from random import Random
from typing import Any

import sympy
from flint import fmpq
from sympy.core.function import AppliedUndef

from lyapcert.exact import scalars
from lyapcert.exact.elementary import power, time
from lyapcert.exact.kinds import Nonrational
from lyapcert.exact.scalars import Scalar, Unsupported
from lyapcert.exact.terms import Term, grouped, raised
from lyapcert.exact.tree import Node, Operation, Symbol
from lyapcert.studies.symbolic.conversion import Expression, to_sympy


def sample_number(draw: Random) -> fmpq:
    """A number between 0.1 and 1. Its denominator is a large prime, so no typed number is related to it."""
    return fmpq(draw.randrange(10**4, 10**5), 100_003)


def plain(expression: Expression) -> Expression:
    """The expression in symbols that carry no assumptions, which are those that sympy.symbols makes."""
    return expression.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in expression.free_symbols})


class Trace:
    """What the scalars of one system share: the clock, the samples of functions, and the signs that were read."""

    def __init__(self, clock: sympy.Symbol) -> None:
        self.clock = clock
        self.signs: dict[Expression, int] = {}
        self._samples: dict[Expression, Scalar] = {}
        self._draw = Random(1)

    def sample(self, function: Expression) -> Scalar:
        """What stands in for an expression that has no exact value, such as beta(t) or exp(t).

        It is (t + a)/((t + b)(t + c)) with random a, b and c: positive, and of a shape that has fractional powers.
        The derivatives and shifts of an undefined function get those of its sample.
        """
        if isinstance(function, sympy.Derivative) and set(function.variables) == {self.clock}:
            return reduce(lambda x, _: scalars.derivative(x), function.variables, self.sample(function.expr))
        if isinstance(function, AppliedUndef) and len(function.args) == 1:
            steps = function.args[0] - self.clock
            if steps.is_Integer and steps:
                return scalars.shifted(self.sample(function.func(self.clock)), int(steps))
        if function not in self._samples:
            a, b, c = (sample_number(self._draw) for _ in range(3))
            self._samples[function] = (time() + a) / (time() + b) / (time() + c) if function.has(self.clock) else a
        return self._samples[function]


class Traced(Nonrational[Scalar]):
    """An expression with its sample value. An unknown of the LMI has no value, and is zero only if SymPy sees it."""

    generality = 3

    def __init__(self, trace: Trace, expression: Expression, value: Scalar | None = None) -> None:
        self.trace, self.expression, self.value = trace, expression, value

    def _lifted(self, other: Scalar | int) -> Traced:
        if isinstance(other, Traced):
            return other
        return Traced(self.trace, to_sympy(other, self.trace.clock.name), other + fmpq(0))

    def _simplest(self, expression: Expression, value: Scalar | None) -> Scalar:
        if expression.is_Rational:
            return fmpq(expression.p, expression.q)
        return fmpq(0) if value == 0 else Traced(self.trace, expression, value)

    def _combined(self, operation: Callable[[Any, Any], Any], other: Scalar | int) -> Scalar:
        if not isinstance(other, Nonrational | fmpq | int):
            return NotImplemented
        other = self._lifted(other)
        value = None if self.value is None or other.value is None else operation(self.value, other.value)
        return self._simplest(operation(self.expression, other.expression), value)

    def _known(self) -> Scalar:
        if self.value is None:
            raise Unsupported(f"{self.expression} is an unknown, so it has no value")
        return self.value

    def __add__(self, other: Scalar | int) -> Scalar:
        return self._combined(operator.add, other)

    def __mul__(self, other: Scalar | int) -> Scalar:
        return self._combined(operator.mul, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nonrational | fmpq | int) and not self - other

    def __hash__(self) -> int:
        return hash(self.value)

    def inverse(self) -> Scalar:
        """1/self."""
        return Traced(self.trace, 1 / self.expression, 1 / self._known())

    def sign(self) -> int:
        """The sign of the sample, which is recorded as an assumption."""
        self.trace.signs[self.expression] = found = scalars.sign(self._known())
        return found

    def compare(self, other: Scalar | int) -> int:
        """The sign of self - other."""
        return scalars.sign(self - other)

    def power(self, exponent: Scalar) -> Scalar:
        """self^exponent. Where the sample has no such power, as for sqrt(1 + beta(t)), the power gets its own."""
        order = self._lifted(exponent)
        expression = self.expression**order.expression
        try:
            return self._simplest(expression, power(self._known(), order._known()))
        except Unsupported:
            if order.expression.is_Integer or self.sign() < 0:
                raise
            return self._simplest(expression, self.trace.sample(expression))

    def as_exponent(self, base: Scalar) -> Scalar:
        """base^self."""
        return self._lifted(base).power(self)

    def is_constant(self) -> bool:
        """Whether it is free of the clock."""
        return not self.expression.has(self.trace.clock) if self.value is None else scalars.is_constant(self.value)

    def derivative(self) -> Scalar:
        """The derivative in the clock."""
        value = None if self.value is None else scalars.derivative(self.value)
        return self._simplest(self.expression.diff(self.trace.clock), value)

    def shifted(self, steps: int) -> Scalar:
        """The same expression, that many steps later."""
        value = None if self.value is None else scalars.shifted(self.value, steps)
        return Traced(self.trace, self.expression.subs(self.trace.clock, self.trace.clock + steps), value)

    def to_float(self, t: fmpq | None) -> float:
        """The value of an expression in the clock alone. NaN where that is no real number."""
        value = self.expression if t is None else self.expression.subs(self.trace.clock, to_sympy(t))
        return float(value) if value.is_real else float("nan")

    def to_sympy(self) -> Expression:
        """The expression, in plain symbols."""
        return plain(self.expression)

    def tree(self, clock: str) -> Node:
        """A function of the clock stands in the tree as one name, such as beta(t)."""
        return _term(self.expression, self.trace.clock).tree()


def _term(expression: Expression, clock: sympy.Symbol) -> Term:
    """The expression as a signed product, in SymPy's own order."""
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
