"""Formulas: rational functions of parameters and the clock, extended by square roots, over a domain of parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.algebraic.numbers import CONSTANT_TYPES, RATIONAL_TYPES
from lyapcert.exact.budget import Unsupported, limit_bits, limit_formula, spend
from lyapcert.exact.parametric.cells import coefficients, surcharge
from lyapcert.exact.printing import ScalarPrinter
from lyapcert.exact.time.functions import TimeFunction
from lyapcert.exact.tree import Node, Symbol

if TYPE_CHECKING:
    from lyapcert.exact.parametric.domains import Domain

POWER, CLOCK = 4, 5
"""The indices, among a domain's variables, of its power of time and its clock. Square roots come before, and
parameters after."""


class Formula:
    """above/below, which is not a rational number. Equal formulas have equal parts.

    `above` is linear in each square root. `below` has none, is monic, and shares no factor with `above`.
    """

    __slots__ = ("above", "below", "domain")

    def __init__(self, domain: Domain, above: fmpq_mpoly, below: fmpq_mpoly) -> None:
        spend((len(above) + len(below)) * surcharge(above, below))
        self.domain, self.above, self.below = domain, above, below

    def _lifted(self, other: Any) -> Formula | None:
        return self.domain.lift(other) if isinstance(other, (Formula, TimeFunction, *CONSTANT_TYPES)) else None

    def __add__(self, other: Any) -> Any:
        if isinstance(other, RATIONAL_TYPES):
            return Formula(self.domain, self.above + self.below * other, self.below)
        if (x := self._lifted(other)) is None:
            return NotImplemented
        if self.below == x.below:
            return self.domain.quotient(self.above + x.above, self.below)
        return self.domain.quotient(self.above * x.below + x.above * self.below, self.below * x.below)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, RATIONAL_TYPES):
            return Formula(self.domain, self.above * other, self.below) if other else fmpq(0)
        if (x := self._lifted(other)) is None:
            return NotImplemented
        limit_formula(len(self.above) * len(x.above))
        return self.domain.quotient(self.domain.reduced(self.above * x.above), self.below * x.below)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Formula:
        return Formula(self.domain, -self.above, self.below)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: Any) -> Any:
        self.domain.divisors[str(self.above)] = self.above
        conjugates, norm = self.domain.rationalised(self.above)
        return self.domain.quotient(conjugates * self.below, norm) * other

    def __pow__(self, exponent: int) -> Any:
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent <= 1:
            return self if exponent else fmpq(1)
        limit_formula(degree=exponent * max(self.above.total_degree(), self.below.total_degree()))
        limit_bits(int(exponent) * max(c.height_bits() for c in (*self.above.coeffs(), *self.below.coeffs())))
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __eq__(self, other: object) -> bool:
        if isinstance(other, RATIONAL_TYPES) or (x := self._lifted(other)) is None:
            return False
        return self.above == x.above and self.below == x.below

    def __hash__(self) -> int:
        return hash((str(self.above), str(self.below)))

    def __lt__(self, other: Any) -> bool:
        return self.domain.sign(self - other) < 0

    def __le__(self, other: Any) -> bool:
        return self.domain.sign(self - other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self.domain.sign(self - other) > 0

    def __ge__(self, other: Any) -> bool:
        return self.domain.sign(self - other) >= 0

    def __abs__(self) -> Any:
        return self * self.sign()

    def __repr__(self) -> str:
        return ScalarPrinter().text(self.tree("t"))

    def power(self, exponent: fmpq) -> Any:
        if exponent.q > 2:
            raise Unsupported("over a range of parameters, the only fractional powers are those of square roots")
        return (self if exponent.q == 1 else self.domain.square_root(self)) ** int(exponent.p)

    def as_exponent(self, base: Any) -> Any:
        return self.domain.time_power(self.domain.lift(base), self)

    def is_constant(self) -> bool:
        """In time."""
        return not (self.above.degrees()[CLOCK] or self.below.degrees()[CLOCK] or self.has_power())

    def has_power(self) -> bool:
        return self.above.degrees()[POWER] > 0 or self.below.degrees()[POWER] > 0

    def derivative(self) -> Any:
        domain, above, below = self.domain, self.above, self.below

        def partial(index: int) -> Any:
            return domain.quotient(above.derivative(index) * below - above * below.derivative(index), below * below)

        if not self.has_power():
            return partial(CLOCK)
        pace = domain.quotient(domain.ring.gen(POWER), domain.ring.gen(CLOCK) + domain.shift) * domain.exponent
        return partial(CLOCK) + partial(POWER) * pace

    def shifted(self, steps: Any) -> Any:
        if self.has_power():
            raise Unsupported("only in a flow can an exponent of time range: give it a value, or use sweep")
        if isinstance(steps, Formula):
            later, parts = self.domain.clock + steps, (coefficients(p, CLOCK) for p in (self.above, self.below))
            above, below = (sum(self.domain.quotient(c) * later**e for e, c in part.items()) for part in parts)
            return above / below
        return self.domain.quotient(*(self.domain.moved(p, fmpq(steps)) for p in (self.above, self.below)))

    def _end(self, end: Any) -> tuple[fmpq, Any]:
        """The highest or the lowest power of the clock, with its coefficient, which must keep one sign."""
        if self.is_constant():
            return fmpq(0), self
        parts = [coefficients(p, CLOCK) for p in (self.above, self.below)]
        above, below = (self.domain.quotient(part[end(part)]) for part in parts)
        self.domain.sign(above), self.domain.sign(below)
        return fmpq(end(parts[0]) - end(parts[1])), above / below

    def leading(self) -> tuple[Any, Any]:
        """The order is a formula if there is a power of time. One term must then lead all over the domain."""
        if not self.has_power():
            return self._end(max)
        (high, above), (low, below) = (self.domain.leading_term(p) for p in (self.above, self.below))
        return high - low, above / below

    def value_at(self, t: Any) -> Any:
        if self.has_power():
            one = 1 - self.domain.shift
            parts = (self.domain.moved(p, one) for p in (self.above, self.below))
            above, below = (self.domain.quotient(p.subs({POWER: 1, CLOCK: 0})) for p in parts)
            if t != one or not self.domain.sign(below):
                raise Unsupported(f"{self!r} has no value at the start that a formula can hold")
            return above / below
        moved = self.shifted(t)
        if not (below := moved.below.subs({CLOCK: 0})):
            return fmpq(0) if moved._end(min)[0] > 0 else None
        self.domain.sign(self.domain.quotient(below))
        return self.domain.quotient(moved.above.subs({CLOCK: 0}), below)

    def sign(self) -> int:
        """The one that it has all over the domain, at large times."""
        return self.domain.sign(self.leading()[1])

    def to_float(self, t: fmpq | None) -> float:
        return self.domain.to_float(self if t is None else self.value_at(fmpq(t)))

    def enclose(self, t: fmpq | None) -> Any:
        raise Unsupported("a formula in parameters that range has no enclosure")

    def shifts(self) -> set[fmpq]:
        return set()

    def at(self, values: Mapping[str, Any]) -> Any:
        """With a scalar in the place of each parameter."""
        return self.domain.evaluate(self.above, values) / self.domain.evaluate(self.below, values)

    def tree(self, clock: str) -> Node:
        from lyapcert.exact.parametric.trees import formula_tree

        return formula_tree(self, Symbol("clock", clock))
