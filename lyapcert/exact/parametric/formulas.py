"""Formulas: quotients of polynomials in parameters, the time, square roots, and one power of the time.

A formula belongs to a domain, which holds its variables and proves its signs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.budget import Unsupported, limit_bits, spend
from lyapcert.exact.kinds import CONSTANT_TYPES, RATIONAL_TYPES, Matrix, Nonrational, Scalar, Verdict
from lyapcert.exact.parametric.cells import coefficients, surcharge
from lyapcert.exact.parametric.trees import formula_tree
from lyapcert.exact.parametric.variables import CLOCK, POWER, limit_formula
from lyapcert.exact.scalars import as_rational
from lyapcert.exact.time.functions import TimeFunction
from lyapcert.exact.tree import Node, Symbol

if TYPE_CHECKING:
    from lyapcert.exact.parametric.domains import Domain


class Formula(Nonrational[Scalar]):
    """above/below, which is not a rational number. Equal formulas have equal parts.

    `above` is linear in each square root, and of degree below n in an n-th root of the time. `below` has no root, is
    monic, and shares no factor with `above`.
    """

    __slots__ = ("above", "below", "domain")
    generality, has_parameters = 2, True

    def __init__(self, domain: Domain, above: fmpq_mpoly, below: fmpq_mpoly) -> None:
        spend((len(above) + len(below)) * surcharge(above, below))
        self.domain, self.above, self.below = domain, above, below

    def _lifted(self, other: object) -> Formula | None:
        return self.domain.lift(other) if isinstance(other, (Formula, TimeFunction, *CONSTANT_TYPES)) else None

    def __add__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, RATIONAL_TYPES):
            return Formula(self.domain, self.above + self.below * other, self.below)
        if (x := self._lifted(other)) is None:
            return NotImplemented
        if self.below == x.below:
            return self.domain.quotient(self.above + x.above, self.below)
        return self.domain.quotient(self.above * x.below + x.above * self.below, self.below * x.below)

    def __mul__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, RATIONAL_TYPES):
            return Formula(self.domain, self.above * other, self.below) if other else fmpq(0)
        if (x := self._lifted(other)) is None:
            return NotImplemented
        limit_formula(len(self.above) * len(x.above))
        return self.domain.quotient(self.domain.reduced(self.above * x.above), self.below * x.below)

    def __neg__(self) -> Formula:
        return Formula(self.domain, -self.above, self.below)

    def inverse(self) -> Scalar:
        """1/self, with the square roots moved above the bar. The domain notes the divisor, to prove it nonzero."""
        self.domain.divisors[str(self.above)] = self.above
        conjugates, norm = self.domain.rationalised(self.above)
        return self.domain.quotient(conjugates * self.below, norm)

    def limit_power(self, exponent: int) -> None:
        """A power multiplies the degree, and the sizes of the coefficients."""
        limit_formula(degree=exponent * max(self.above.total_degree(), self.below.total_degree()))
        limit_bits(int(exponent) * max(c.height_bits() for c in (*self.above.coeffs(), *self.below.coeffs())))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, RATIONAL_TYPES) or (x := self._lifted(other)) is None:
            return False
        return self.above == x.above and self.below == x.below

    def __hash__(self) -> int:
        return hash((str(self.above), str(self.below)))

    def compare(self, other: Scalar | int) -> int:
        """The sign that self - other has all over the domain."""
        return self.domain.sign(self - other)

    def __abs__(self) -> Scalar:
        return self * self.sign()

    def power(self, exponent: fmpq) -> Scalar:
        """A whole power of the formula or of one of its roots."""
        if exponent.q > 2:
            return self.domain.exact_root(self, int(exponent.q)) ** int(exponent.p)
        return (self if exponent.q == 1 else self.domain.square_root(self)) ** int(exponent.p)

    def as_exponent(self, base: Scalar) -> Scalar:
        """base^self, where the base is t + c."""
        return self.domain.time_power(self.domain.lift(base), self)

    def is_constant(self) -> bool:
        """Whether it is free of the time."""
        return not (self.above.degrees()[CLOCK] or self.below.degrees()[CLOCK] or self.has_power())

    def has_power(self) -> bool:
        """Whether it holds the domain's power of time, whose exponent ranges or is a fraction."""
        return self.above.degrees()[POWER] > 0 or self.below.degrees()[POWER] > 0

    def derivative(self) -> Scalar:
        """By the quotient rule, and the chain rule for u = (t + c)^a, whose derivative is a u/(t + c)."""
        domain, above, below = self.domain, self.above, self.below

        def partial(index: int) -> Scalar:
            return domain.quotient(above.derivative(index) * below - above * below.derivative(index), below * below)

        if not self.has_power():
            return partial(CLOCK)
        pace = domain.quotient(domain.ring.gen(POWER), domain.ring.gen(CLOCK) + domain.shift) * domain.exponent
        return partial(CLOCK) + partial(POWER) * pace

    def shifted(self, steps: Scalar | int) -> Scalar:
        """The formula with t + steps in the place of t. The steps may be a formula too."""
        if self.has_power():
            raise Unsupported("over a range, only in a flow can an exponent of time range or be a fraction: use sweep")
        if isinstance(steps, Formula):
            later, parts = self.domain.clock + steps, (coefficients(p, CLOCK) for p in (self.above, self.below))
            terms = ([self.domain.quotient(c) * later**e for e, c in part.items()] for part in parts)
            above, below = (sum(part, fmpq(0)) for part in terms)
            return above / below
        return self.domain.quotient(*(self.domain.moved(p, as_rational(steps)) for p in (self.above, self.below)))

    def _end(self, end: Callable[[Iterable[int]], int]) -> tuple[fmpq, Scalar]:
        """The highest or the lowest power of the clock, with its coefficient, which must keep one sign."""
        if self.is_constant():
            return fmpq(0), self
        parts = [coefficients(p, CLOCK) for p in (self.above, self.below)]
        above, below = (self.domain.quotient(part[end(part)]) for part in parts)
        self.domain.sign(above), self.domain.sign(below)
        return fmpq(end(parts[0]) - end(parts[1])), above / below

    def leading(self) -> tuple[Scalar, Scalar]:
        """(e, c) such that it is like c * t^e at infinity, all over the domain. e may be a formula."""
        if not self.has_power():
            return self._end(max)
        (high, above), (low, below) = (self.domain.leading_term(p) for p in (self.above, self.below))
        return high - low, above / below

    def value_at(self, t: Scalar) -> Scalar | None:
        """The limit from the right at time t, or None if it is infinite. It must be of one kind all over the domain.

        (t + c)^a is a formula in a only where t + c = 1.
        """
        if self.has_power():
            one = 1 - self.domain.shift
            parts = (self.domain.moved(p, one) for p in (self.above, self.below))
            above, below = (self.domain.quotient(p.subs({POWER: 1, CLOCK: 0})) for p in parts)
            if t != one or not self.domain.sign(below):
                raise Unsupported(f"{self!r} has no value at the start that a formula can hold")
            return above / below
        moved = self.domain.lift(self.shifted(t))
        if not (bottom := moved.below.subs({CLOCK: 0})):
            return fmpq(0) if moved._end(min)[0] > 0 else None
        self.domain.sign(self.domain.quotient(bottom))
        return self.domain.quotient(moved.above.subs({CLOCK: 0}), bottom)

    def sign(self) -> int:
        """The sign that it has at large times, all over the domain. Raises Undecided if there is none."""
        return self.domain.sign(self.leading()[1])

    def to_float(self, t: fmpq | None) -> float:
        """The value at time t, if the domain stands at one point."""
        value = self if t is None else self.value_at(t)
        return math.nan if value is None else self.domain.to_float(self.domain.lift(value))

    def lift(self, x: Nonrational[Scalar]) -> Nonrational[Scalar]:
        """A function of time becomes a formula."""
        return self.domain.lift(x) if isinstance(x, TimeFunction) else x

    def is_regular(self, start: Scalar, closed: bool) -> bool:
        """Whether its denominator is nonzero at all those times, all over the domain."""
        return self.domain.is_finite(self, start, closed)

    def is_positive(self, start: Scalar, closed: bool) -> bool:
        """Whether it is finite and positive at all those times, all over the domain."""
        domain = self.domain
        return domain.is_finite(self, start, closed) and domain.proves(self, (1,), *domain.after(self, start, closed))

    def is_psd(self, matrix: Matrix, start: Scalar) -> Verdict:
        """By the signs of all principal minors."""
        return Verdict(self.domain.is_semidefinite(matrix, start))

    def at(self, values: Mapping[str, Scalar]) -> Scalar:
        """The scalar that it is at these values of the parameters."""
        return self.domain.evaluate(self.above, values) / self.domain.evaluate(self.below, values)

    def tree(self, clock: str) -> Node:
        """The formula as an expression; see trees.py."""
        return formula_tree(self, Symbol("clock", clock))
